--!strict
-- `ctx.ledger`, as one plugin that injects it gets it.

local chain = require("./chain")
local receipts = require("./receipts")
local task_list = require("./tasks")
local verify = require("./verify")

local DEFAULT_LIMIT = 20
local MAX_LIMIT = 1000

local function bounded(limit: number?): number
	return math.clamp(math.floor(limit or DEFAULT_LIMIT), 1, MAX_LIMIT)
end

local service = {}

function service.new(ctx: Context, tasks: task_list.Tasks, consumer: Consumer): any
	-- A task that outlived its plugin would take in every later turn of its agent.
	consumer.effect(function()
		return function()
			tasks.cancel(function(task: task_list.Task): boolean
				return task.opener == consumer
			end)
		end
	end)

	return {
		open = function(agent: Agent, title: string, labels: any)
			local task = tasks.open(agent, title, labels, consumer)
			return { id = task.id, close = task.close }
		end,
		path = function(): string
			return chain.path(ctx)
		end,
		entries = function(limit: number?): { any }
			return chain.recent(ctx, bounded(limit))
		end,
		receipts = function(limit: number?): { any }
			local found = {}
			for _, id in receipts.ids(ctx, bounded(limit)) do
				found[#found + 1] = receipts.parse(receipts.read(ctx, id))
			end
			return found
		end,
		receipt = function(id: string): (any, string)
			if not string.find(id, "^%d+%-[%x-]+$") or not ctx.fs.stat(receipts.path(ctx, id)) then
				error(`not_found: there is no receipt "{id}"; "receipt list" shows the latest`, 0)
			end
			local source = receipts.read(ctx, id)
			local receipt, fault = receipts.parse(source)
			return receipt or error(`invalid: the receipt {id} {fault}`, 0), source
		end,
		verify = function(outside: { [string]: string }?): verify.Report
			return verify.run(ctx, outside or {})
		end,
	}
end

return service
