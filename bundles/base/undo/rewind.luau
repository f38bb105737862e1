--!strict
-- Takes turns back: first the files, then the conversation, then the attached plugins.

local markdown = require("../lib/markdown")
local mention = require("../lib/mention")
local picker = require("../lib/picker")
local plans = require("./plan")
local report = require("./report")
local restore = require("./restore")
local text = require("@wrench/text")
local turn_log = require("./turn_log")
local turn_picker = require("./turn_picker")
local words = require("../lib/words")

local MAX_CHOICES = 20
local MAX_GIST = 70
local MAX_DRAFT = 1024 * 1024

local CONFIRM = "Take them back"
local NOTHING = "Nothing was taken back."

local rewind = {}

local function number_in(word: string, turns: number): number
	local number = tonumber(string.match(word, "^%d+$") or "") or 0
	if number < 1 or number > turns then
		error(`invalid: "{word}" is not a turn; give a number from 1 to {turns}, or none to choose`, 0)
	end
	return number
end

local function labels(all: { turn_log.Turn }, first: number): { string }
	local lines: { string } = {}
	for number = first, #all do
		table.insert(lines, `turn {number}: {words.gist(all[number].text, MAX_GIST)}`)
	end
	return lines
end

local function confirm(ctx: Context, turns: { string }, plan: plans.Plan): boolean
	local question = `Take back these {#turns} turns?\n{report.bullets(turns)}`
	if #plan.steps > 0 then
		question ..= `\nThat will:\n{report.bullets(report.steps(plan.steps, "remove", "restore"))}`
	end
	return restore.ask(ctx, question, { CONFIRM, "Cancel" }) == CONFIRM
end

--- The turn's own record has only the start of it.
local function prompt_of(agent: Agent, turn: turn_log.Turn): string
	for _, message in agent.messages() do
		local said = message.text or ""
		if
			message.role == "user"
			and (message.seq or 0) >= turn.seq
			and string.sub(said, 1, #turn.text) == turn.text
		then
			return text.head(said, MAX_DRAFT)
		end
	end
	return turn.text
end

local function take_back(ctx: Context, attachments: any, agent: Agent, all: { turn_log.Turn }, first: number): string
	local turns = table.move(all, first, #all, 1, {})
	local plan = plans.for_turns(ctx, agent, turns)
	if #turns > 1 and not confirm(ctx, labels(all, first), plan) or not restore.settle(ctx, agent, plan) then
		return NOTHING
	end
	local prompt = mention.without_attachments(prompt_of(agent, turns[1]))
	local began = 0
	local restored = restore.files(ctx, agent, plan, function(rescue: string?)
		began = ctx.session.append(agent, "undoing", { rescue = rescue })
	end)
	agent.rewind(turns[1].seq)
	ctx.session.append(agent, "undone", { began = began, rescue = restored.rescue, after = restored.after })
	restore.plugins(attachments, agent, restored.done, plan)

	local count = if #turns == 1 then "1 turn" else `{#turns} turns`
	local gist = words.gist(prompt, MAX_GIST)
	local said =
		report.outcome(`Took back {count}, from {markdown.code(gist)}. \`/redo\` reverses this.`, restored.done, plan)
	if ctx.ui.set_draft(prompt) or gist == prompt then
		return said
	end
	return `{said}\n\nThe prompt was:\n\n{markdown.block(prompt)}`
end

function rewind.last(ctx: Context, attachments: any, agent: Agent): string
	restore.expect_idle(agent)
	local all = turn_log.read(ctx, agent)
	return if #all == 0 then "There is no turn to take back." else take_back(ctx, attachments, agent, all, #all)
end

function rewind.chosen(ctx: Context, attachments: any, agent: Agent, line: string): string?
	restore.expect_idle(agent)
	local all = turn_log.read(ctx, agent)
	if #all == 0 then
		return "There is no turn to take back."
	end
	if line ~= "" then
		return take_back(ctx, attachments, agent, all, number_in(line, #all))
	elseif picker.is_available(ctx) then
		local first = turn_picker.choose(ctx, agent, all)
		return if first then take_back(ctx, attachments, agent, all, first) else nil
	end
	local recent = labels(all, math.max(1, #all - MAX_CHOICES + 1))
	local listing = table.concat(recent, "\n")
	-- An interface numbers choices from 1, so they are offered only where those are the turns' own numbers.
	local choice = if #recent == #all
		then ctx.ui.ask("Go back to before which turn?", recent)
		else ctx.ui.ask(`{listing}\nGo back to before which turn? Type its number.`)
	if not choice then
		return `{markdown.block(listing)}\n\nGo back to before one with \`/rewind TURN\`.`
	end
	return take_back(ctx, attachments, agent, all, table.find(labels(all, 1), choice) or number_in(choice, #all))
end

return rewind
