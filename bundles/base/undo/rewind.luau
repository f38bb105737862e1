--!strict
-- Takes turns back: first the files, then the conversation, then the attached plugins.

local files = require("./files")
local markdown = require("../lib/markdown")
local turn_log = require("./turn_log")
local words = require("../lib/words")

local MAX_LINES = 20
local MAX_GIST = 70

local KEEP = "Keep them as they are"
local OVERWRITE = "Overwrite them"
local CANCEL = "Cancel"

local rewind = {}

local function number_in(word: string, turns: number): number
	local number = tonumber(string.match(word, "^%d+$") or "") or 0
	if number < 1 or number > turns then
		error(`invalid: "{word}" is not a turn; give a number from 1 to {turns}, or none to choose`, 0)
	end
	return number
end

local function bullets(items: { string }): string
	local shown = table.move(items, 1, math.min(#items, MAX_LINES), 1, {} :: { string })
	if #items > MAX_LINES then
		table.insert(shown, `and {#items - MAX_LINES} more`)
	end
	return `- {table.concat(shown, "\n- ")}`
end

local function expect_idle(agent: Agent)
	if agent.busy then
		error("conflict: a turn is running; stop it or wait for it, then try again", 0)
	end
end

local function ask_about(ctx: Context, plan: files.Plan): string?
	local contested: { string } = {}
	for _, step in plan.steps do
		if step.contested then
			table.insert(contested, step.path)
		end
	end
	if #contested == 0 then
		return nil
	end
	local question = `These files may hold changes of yours, made after the agent's:\n{bullets(contested)}`
	return ctx.ui.ask(question, { KEEP, OVERWRITE, CANCEL })
end

local function sync(attachments: any, agent: Agent, done: { string }, lost: { files.Loss })
	local ok, result = pcall(attachments.sync, agent)
	if not ok then
		table.insert(lost, { what = "attached plugins", why = tostring(result) })
		return
	end
	for _, name in result.detached do
		table.insert(done, `detached the plugin {markdown.code(name)}`)
	end
	for _, name in result.attached do
		table.insert(done, `restored the plugin {markdown.code(name)}`)
	end
	for _, failure in result.failed do
		table.insert(lost, { what = `the plugin {failure.name}`, why = failure.error :: string })
	end
end

local function report(turns: { turn_log.Turn }, done: { string }, lost: { files.Loss }): string
	local count = if #turns == 1 then "1 turn" else `{#turns} turns`
	local parts = { `Took back {count}, from {markdown.code(words.gist(turns[1].text, MAX_GIST))}.` }
	local left: { string } = {}
	for index, loss in lost do
		left[index] = `{markdown.code(loss.what)}: {markdown.plain(loss.why)}`
	end
	if #done > 0 then
		table.insert(parts, bullets(done))
	end
	if #left > 0 then
		table.insert(parts, `Not restored:\n\n{bullets(left)}`)
	end
	return table.concat(parts, "\n\n")
end

local function take_back(ctx: Context, attachments: any, agent: Agent, all: { turn_log.Turn }, first: number): string
	local turns = table.move(all, first, #all, 1, {})
	local plan = files.plan(ctx, turns)
	-- Going on would drop the records of the snapshots with none of them used.
	if #plan.steps > 0 and agent.permissions == "read-only" then
		error("denied: files cannot be restored while permissions are read-only; leave that mode first", 0)
	end
	local answer = ask_about(ctx, plan)
	if answer == CANCEL then
		return "Nothing was taken back."
	end
	expect_idle(agent)
	local done: { string } = {}
	for index, step in files.restore(ctx, plan, answer == OVERWRITE) do
		done[index] = `{if step.added then "removed" else "restored"} {markdown.code(step.path)}`
	end
	agent.rewind(turns[1].seq)
	if attachments then
		sync(attachments, agent, done, plan.lost)
	end
	return report(turns, done, plan.lost)
end

function rewind.last(ctx: Context, attachments: any, agent: Agent): string
	expect_idle(agent)
	local all = turn_log.read(ctx, agent)
	return if #all == 0 then "There is no turn to take back." else take_back(ctx, attachments, agent, all, #all)
end

function rewind.chosen(ctx: Context, attachments: any, agent: Agent, line: string): string
	expect_idle(agent)
	local all = turn_log.read(ctx, agent)
	if #all == 0 then
		return "There is no turn to take back."
	end
	if line ~= "" then
		return take_back(ctx, attachments, agent, all, number_in(line, #all))
	end
	-- An interface numbers the choices from 1, so they count back too. A turn's own number would be typed by mistake.
	local choices: { string } = {}
	local listing: { string } = {}
	for back = 1, math.min(#all, MAX_LINES) do
		local number = #all - back + 1
		local gist = words.gist(all[number].text, MAX_GIST)
		choices[back] = `{back} back: {gist}`
		listing[back] = `turn {number}: {gist}`
	end
	local choice = ctx.ui.ask("Go back to before which turn?", choices)
	if not choice then
		return `{markdown.block(table.concat(listing, "\n"))}\n\nGo back to before one with \`/rewind TURN\`.`
	end
	return take_back(ctx, attachments, agent, all, #all + 1 - (table.find(choices, choice) or number_in(choice, #all)))
end

return rewind
