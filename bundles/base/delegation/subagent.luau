--!strict

local text = require("@wrench/text")

local MAX_PROGRESS = 100

local ROLE = "You are a subagent. The agent that gave you this task sees only your last message: "
	.. "put your findings, the files that you changed, and what is left undone there."

local CANCELLED: Outcome = { status = "cancelled", text = "" }

type Args = { prompt: string, mode: string?, model: string?, tools: { string }? }

local function non_empty(argument: string?): string?
	return if argument == "" then nil else argument
end

--- A misspelt name would leave the subagent without that tool, and nobody would know why.
local function require_known_tools(agent: Agent, names: { string })
	local known: { string } = {}
	for index, tool in agent.ctx.tools.list({ parameters = false }) do
		known[index] = tool.name
	end
	for _, name in names do
		if not string.find(name, "*", 1, true) and not table.find(known, name) then
			error(`not_found: you have no tool "{name}" to give; you have {table.concat(known, ", ")}`, 0)
		end
	end
end

local function report_steps(call: Call, child: Agent)
	local steps = 0
	child.ctx.on("session/event", function(event: SessionEvent)
		if event.record.type ~= "assistant" then
			return
		end
		steps += 1
		local first = (event.record.calls or {})[1]
		local doing = if first then `{first.name} {first.arguments}` else "answering"
		call.progress(`step {steps}: {text.head(doing, MAX_PROGRESS)}`)
	end)
end

local function result_of(child: Agent, outcome: Outcome): (string, any)
	local usage = child.usage()
	local summary = `{outcome.status}; steps: {usage.requests}, tokens: {usage.input + usage.output}`
	local data = { summary = summary, session = child.id, error = outcome.status ~= "done" }
	if outcome.status == "done" then
		return if outcome.text == "" then "[the subagent ended without an answer]" else outcome.text, data
	end
	local why = outcome.error or "it was cancelled"
	return text.trim(`{outcome.text}\n[the subagent did not finish: {why}. What it changed stays changed]`), data
end

local plugin: Plugin = {
	name = "tool-subagent",
	description = "The subagent tool.",
	inject = { "tools", "agents", "prompt" },
	permissions = { steer = true },
	config = {
		type = "object",
		properties = { max_steps = { type = "integer", minimum = 1, default = 50 } },
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: { max_steps: number })
		ctx.on("session/start", function(event: SessionStart)
			if event.agent.parent then
				event.agent.ctx.prompt.section({ name = "subagent", order = 110, text = ROLE })
			end
		end)

		ctx.tools.register({
			name = "subagent",
			description = "Give a large, separate task to a new agent, and get its answer. It sees only `prompt`. "
				.. "Calls made together run at once, in the same files.",
			parameters = {
				type = "object",
				properties = {
					prompt = { type = "string" },
					mode = { type = "string", description = '"plan" is read-only' },
					model = { type = "string" },
					tools = { type = "array", items = { type = "string" }, description = "Only these" },
				},
				required = { "prompt" },
				additionalProperties = false,
			},
			parallel = true,
			-- Undo hears of each of the subagent's own calls, so this one needs no snapshot.
			meta = { kind = "think", changes_files = false },
			run = function(args: Args, call: Call)
				if text.trim(args.prompt) == "" then
					error("invalid: the prompt is empty; state the whole task in it", 0)
				end
				local tools = args.tools or {}
				require_known_tools(call.agent, tools)
				-- Through the call's ctx, so that the subagent ends with the call.
				local child = call.ctx.agents.start({
					preset = non_empty(args.mode),
					model = non_empty(args.model),
					tools = if #tools > 0 then tools else nil,
					max_steps = config.max_steps,
				})
				report_steps(call, child)
				child.send(args.prompt)
				return result_of(child, child.wait() or CANCELLED)
			end,
		})
	end,
}

return plugin
