--!strict
-- Makes a mode of each domain. A task is a subagent in one of them, with a receipt of its own.

local domains = require("./domains")
local preference = require("./preference")
local text = require("@wrench/text")

local MAX_NOTICE = 300

type Task = { request: string, domain: string, network: string, model: string? }

--- A task on its way to a subagent. `entry` is its handle in the ledger.
type Handover = { task: Task, is_quiet: boolean, entry: any }

--- An interface draws the calls of its own agent only, and a task's are a subagent's.
local function tell(ctx: Context, call: any)
	local result = call.result
	local data: any = if type(result.data) == "table" then result.data else {}
	local line = if result.error then string.match(result.text, "[^\n]*") else data.summary or "done"
	ctx.ui.notify(`{call.name}: {text.head(tostring(line), MAX_NOTICE)}`)
end

--- Returns the function that runs a task.
return function(ctx: Context, networks: any, max_steps: number): (Agent, Task, boolean) -> (Outcome, any)
	local handovers: { [string]: Handover } = {}

	-- All that a task holds hangs on its subagent, and so ends with it however the command is stopped.
	local function take_over(mode: Context, agent: Agent)
		local parent = agent.parent
		local handover = parent and handovers[parent.id]
		if not parent or not handover then
			return
		end
		local task = handover.task
		handovers[parent.id] = nil
		preference.set(networks, agent, task.network)
		local labels = { domain = task.domain, network = task.network, model = task.model }
		handover.entry = ctx.ledger.open(agent, task.request, labels)
		mode.on("turn/end", function(event: { outcome: Outcome })
			handover.entry.close(event.outcome.status)
		end, { timeout = 40000 })
		if not handover.is_quiet then
			mode.on("tools/result", function(call: ToolEvent)
				tell(ctx, call)
			end)
		end
	end

	for _, domain in domains.ALL do
		ctx.agents.preset({
			name = domain.name,
			description = domain.title,
			tools = domains.mask(domain),
			apply = function(mode: Context, agent: Agent)
				local advice = `Your domain: {domain.title}. {domain.advice} If a request lies outside it, say so.`
				mode.prompt.section({ name = "domain", order = 110, text = advice })
				take_over(mode, agent)
			end,
		})
	end

	return function(agent: Agent, task: Task, is_quiet: boolean): (Outcome, any)
		local handover: Handover = { task = task, is_quiet = is_quiet }
		handovers[agent.id] = handover
		local options: AgentOptions =
			{ prompt = task.request, preset = task.domain, model = task.model, max_steps = max_steps }
		local ran, outcome = pcall(ctx.agents.run, options)
		handovers[agent.id] = nil
		if not ran then
			error(outcome, 0)
		end
		return outcome, handover.entry and handover.entry.close(outcome.status)
	end
end
