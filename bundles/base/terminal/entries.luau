--!strict
-- What the pager steps through: the results, reasoning and subagents in a session's log.

local text = require("@wrench/text")
local title = require("./title")

--- A tool call, or else reasoning. `session` is the id of the subagent that the call started.
export type Entry = { use: title.ToolUse?, reasoning: string?, session: string? }

local entries = {}

--- A result names its subagent's log, but a call that still runs or was cancelled does not.
function entries.note_subagents(ctx: Context)
	ctx.on("turn/start", function(event: TurnStart)
		if event.agent.parent then
			local state = event.agent.root.state
			state.subagents = state.subagents or {}
			state.subagents[event.text] = event.agent.id
		end
	end)
end

local function subagent_of(agent: Agent, use: title.ToolUse): string?
	local session = title.data(use.result).session
	if session == nil and type(use.args) == "table" then
		session = (agent.state.subagents or {})[use.args.prompt]
	end
	return if use.name == "subagent" and type(session) == "string" then session else nil
end

--- Oldest first. `id` is that of the agent's session, or of one of its subagents.
function entries.read(ctx: Context, agent: Agent, id: string): { Entry }
	local all: { Entry } = {}
	local unanswered: { [string]: title.ToolUse } = {}
	for _, message in ctx.session.transcript(id) do
		if message.reasoning and string.find(message.reasoning, "%S") then
			all[#all + 1] = { reasoning = message.reasoning }
		end
		for _, call in message.calls or {} :: { ToolCall } do
			local use: title.ToolUse = { name = call.name, args = call.args }
			unanswered[call.id] = use
			all[#all + 1] = { use = use }
		end
		local answered = message.id and unanswered[message.id]
		if answered then
			answered.result = { text = message.text, error = message.error == true, data = message.data }
		end
	end

	local found: { Entry } = {}
	for _, entry in all do
		local use = entry.use
		entry.session = use and subagent_of(agent, use)
		if not use or use.result or entry.session then
			table.insert(found, entry)
		end
	end
	return found
end

--- The log has only the two ends of a long result, and names the file with all of it.
function entries.spill_file(result: title.Result): string?
	local spill = title.data(result).spill
	if type(spill) == "string" then
		return spill
	end
	return string.match(text.tail(result.text, 2000), "\n%[The full text is in ([^\n]+/spill/%x+%.txt);[^\n]*$")
end

function entries.title(entry: Entry, width: number): StyledLine
	return title.draw(entry.use or { name = "reasoning", args = nil }, width)
end

return entries
