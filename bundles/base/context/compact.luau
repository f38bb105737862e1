--!strict
-- Compaction. History changes only once its replacement is in hand, so a failure or Ctrl-C loses nothing.

local mask = require("./mask")
local plan = require("./plan")
local prune = require("./prune")
local size = require("./size")
local spill = require("./spill")
local summary = require("./summary")

--- The share of the room for history that a compaction aims to leave filled.
local TARGET = 0.5

type Plan = plan.Plan

--- `refused` says that the server found the request too long. `offered` is another plugin's summary.
type Attempt = { turn_start: number?, refused: boolean, offered: string? }

local compact = {}

local function expect_unchanged(agent: Agent, planned: Plan)
	local now = agent.messages()
	for position, message in planned.messages do
		if not now[position] or now[position].seq ~= message.seq then
			error("conflict: history changed while the summary was written", 0)
		end
	end
end

--- Puts `note` in place of the old messages, unless it is no smaller. Pinned ones stay as they are.
local function replace_old(agent: Agent, planned: Plan, note: string): boolean
	local replacement: { Message } = { { role = "user", text = note, key = summary.KEY } }
	if size.of_messages(replacement) >= size.of_messages(planned.old) then
		return false
	end
	expect_unchanged(agent, planned)
	-- From the end, so that earlier positions hold.
	local last = planned.tail - 1
	for position = last, 0, -1 do
		if position == 0 or planned.pinned[position] then
			if position < last then
				agent.replace(position + 1, last, replacement)
				replacement = {}
			end
			last = position - 1
		end
	end
	return true
end

local function summarise(ctx: Context, agent: Agent, planned: Plan, focus: string?, offered: string?): boolean
	local before_tail = table.move(planned.messages, 1, planned.tail - 1, 1, {} :: { Message })
	local written = offered or summary.write(ctx, before_tail, planned.window, focus)
	return replace_old(agent, planned, `[Summary of earlier messages]\n{written}`)
end

--- The last resort: an excerpt stands in for the summary.
local function excerpt(ctx: Context, agent: Agent, planned: Plan): boolean
	local bytes = planned.room // 8 * size.BYTES_PER_TOKEN
	local where = spill.save(ctx, summary.transcript(planned.old))
	return replace_old(
		agent,
		planned,
		`[Excerpts of earlier messages. {where}]\n{summary.transcript(planned.old, bytes)}`
	)
end

local function history_tokens(agent: Agent): number
	return size.of_messages(agent.messages())
end

local function outcome(agent: Agent, before: number): string
	return `Compacted history from about {size.short(before)} to {size.short(history_tokens(agent))} tokens.`
end

local function notify(ctx: Context, agent: Agent, line: string, level: ("info" | "warning")?)
	ctx.ui.notify(if agent.parent then `Subagent: {line}` else line, level)
end

--- Returns the message to show if a plugin cancels the compaction, and else any summary that one offers.
local function ask_plugins(ctx: Context, agent: Agent, reason: string): { cancelled: string?, offered: string? }
	local answer = ctx.session.before_compact(agent, reason)
	if not answer then
		return {}
	elseif answer.cancel then
		return { cancelled = `\`{answer.plugin}\` stopped the compaction: {answer.cancel}` }
	end
	return { offered = if string.find(answer.summary or "", "%S") then answer.summary else nil }
end

local function compact_automatically(ctx: Context, agent: Agent, attempt: Attempt): boolean
	local turn_start = attempt.turn_start
	local refused = attempt.refused
	local planned = plan.make(agent, ctx.id, turn_start, refused)
	local before = size.of_messages(planned.messages)
	local target = planned.room * TARGET
	local is_worth_it = #planned.old > 0 and size.of_messages(planned.old) >= before / 10
	local summarised = false
	local pruned = false

	if is_worth_it then
		notify(ctx, agent, "The window is nearly full; summarising older history.")
		local ok, result = pcall(summarise, ctx, agent, planned, nil, attempt.offered)
		summarised = ok and result
		if not ok then
			notify(ctx, agent, `No summary was made, so long results are pruned instead: {result}`, "warning")
			pruned = prune.texts(ctx, agent, turn_start, target, planned.tail)
		end
	end
	pruned = prune.texts(ctx, agent, turn_start, target) or pruned

	local cannot_go_on = refused and not pruned or history_tokens(agent) > planned.room
	if is_worth_it and not summarised and cannot_go_on then
		pruned = excerpt(ctx, agent, plan.make(agent, ctx.id, turn_start, refused)) or pruned
	end
	if summarised or pruned then
		notify(ctx, agent, outcome(agent, before))
	end
	return summarised or pruned
end

--- Whether masking made enough room. If it would not, history stays whole for the summary.
local function mask_old_results(ctx: Context, agent: Agent, turn_start: number?): boolean
	local planned = plan.make(agent, ctx.id, turn_start, false)
	local notes = mask.notes(ctx, agent, planned, planned.room * TARGET)
	if not next(notes) then
		return false
	end
	expect_unchanged(agent, planned)
	mask.apply(agent, planned, notes)
	local before = size.of_messages(planned.messages)
	notify(ctx, agent, `Old results that can be fetched again were removed. {outcome(agent, before)}`)
	return true
end

function compact.when_full(ctx: Context, agent: Agent, turn_start: number?)
	local answer = ask_plugins(ctx, agent, "full")
	if answer.cancelled then
		notify(ctx, agent, answer.cancelled, "warning")
	elseif not answer.offered and mask_old_results(ctx, agent, turn_start) then
		return
	elseif
		not compact_automatically(ctx, agent, { turn_start = turn_start, refused = false, offered = answer.offered })
	then
		notify(ctx, agent, "The window is nearly full, and compaction gains nothing; /context shows why.", "warning")
	end
end

--- Whether the request is now smaller, and so worth sending again.
function compact.after_refusal(ctx: Context, agent: Agent, kind: string, turn_start: number?): boolean
	local answer = ask_plugins(ctx, agent, kind)
	if answer.cancelled then
		notify(ctx, agent, answer.cancelled, "warning")
		return false
	end
	local attempt: Attempt = { turn_start = turn_start, refused = true, offered = answer.offered }
	local function drop_images(): boolean
		local changed = prune.images(ctx, agent, turn_start)
		if changed then
			notify(ctx, agent, "The request was too large, so images were removed from history.", "warning")
		end
		return changed
	end
	if kind == "too_large" then
		return drop_images() or compact_automatically(ctx, agent, attempt)
	end
	return compact_automatically(ctx, agent, attempt) or drop_images()
end

function compact.on_request(ctx: Context, agent: Agent, focus: string): string
	if agent.busy then
		error("conflict: a turn is running; let it end, or stop it with Ctrl-C, and then /compact", 0)
	end
	local answer = ask_plugins(ctx, agent, "manual")
	if answer.cancelled then
		error(`cancelled: {answer.cancelled}`, 0)
	end
	local planned = plan.make(agent, ctx.id, nil, false)
	local before = size.of_messages(planned.messages)
	local changed = false
	if #planned.old > 0 then
		ctx.ui.notify("Summarising older history.")
		local ok, result = pcall(summarise, ctx, agent, planned, if focus == "" then nil else focus, answer.offered)
		if ok then
			changed = result
		elseif summary.is_overflow(result) then
			ctx.ui.notify("No request for a summary fits the window, so excerpts are kept instead.", "warning")
			changed = excerpt(ctx, agent, planned)
		else
			error(`{result}\n  history is unchanged; try /compact again, or with another /model`, 0)
		end
	end
	changed = prune.texts(ctx, agent, nil, planned.room * TARGET) or changed
	return if changed then outcome(agent, before) else "Compaction would gain nothing, so history is unchanged."
end

return compact
