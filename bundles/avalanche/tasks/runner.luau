--!strict
-- Runs a task: a subagent in the mode of one domain, with a receipt of its own.

local text = require("@wrench/text")

local MAX_NOTICE = 300
local RECEIPT_TIMEOUT = 40000

--- `matched` is what in the request chose the domain.
export type Task = { request: string, domain: string, network: string, matched: { string }, model: string? }

export type Options = { max_steps: number, is_quiet: boolean }

local runner = {}

--- An interface draws the calls of its own agent only, and a task's are a subagent's.
local function show_call(ctx: Context, call: ToolEvent)
	local result = assert(call.result, "tools/result always has a result")
	local data: any = if type(result.data) == "table" then result.data else {}
	local line = if result.error then string.match(result.text, "[^\n]*") else data.summary or "done"
	ctx.ui.notify(`{call.name}: {text.head(tostring(line), MAX_NOTICE)}`)
end

--- Returns how the task ended, and its receipt if one could be written.
function runner.run(ctx: Context, task: Task, options: Options): (Outcome, any)
	return ctx.scope(function(scope: Context)
		local agent = scope.agents.start({ preset = task.domain, model = task.model, max_steps = options.max_steps })
		ctx["avalanche-networks"].prefer(agent, task.network)

		local labels = { domain = task.domain, network = task.network, model = task.model }
		local ledger_task = ctx.ledger.open(agent, task.request, labels)
		-- A cancelled command never gets past `wait`, and its task needs a receipt too.
		agent.ctx.on("turn/end", function(event: TurnEnd)
			ledger_task.close(event.outcome.status)
		end, { timeout = RECEIPT_TIMEOUT })
		if not options.is_quiet then
			agent.ctx.on("tools/result", function(call: ToolEvent)
				show_call(ctx, call)
			end)
		end

		agent.send(task.request)
		local outcome = agent.wait() or error("failed: the task ended before its turn began; ask again", 0)
		return outcome, ledger_task.close(outcome.status)
	end)
end

return runner
