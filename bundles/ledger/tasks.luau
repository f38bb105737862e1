--!strict
-- The tasks that are open in this process. Each records an intent, and gets its receipt when it is closed.

local chain = require("./chain")
local entry = require("./entry")
local intents = require("./intents")
local ledger_writer = require("./writer")
local receipts = require("./receipts")
local time = require("@wrench/time")

export type Task = {
	id: string,
	session: string,
	--- Set where the task is nothing but that call.
	call: string?,
	--- Set where a plugin opened it.
	opener: Consumer?,
	--- Returns the receipt; nil while it cannot be written.
	close: (status: string) -> any,
}

export type Tasks = {
	open: (agent: Agent, title: string, labels: any, opener: Consumer?) -> Task,
	--- The newest task of that agent, or else of its nearest ancestor that has one.
	of: (agent: Agent?) -> Task?,
	cancel: (is_over: (Task) -> boolean) -> (),
}

local function new(ctx: Context, writer: ledger_writer.Writer): Tasks
	local running: { Task } = {}
	local tasks = {}

	function tasks.open(agent: Agent, title: string, labels: any, opener: Consumer?): Task
		local facts: receipts.Task = {
			id = intents.new_id(),
			title = entry.shorten(title),
			session = agent.id,
			started = time.format(time.now()),
			labels = entry.labels(labels),
		}
		local task: Task = { id = facts.id, session = agent.id, opener = opener } :: any
		local receipt: any = nil
		local clear_intent: () -> () = function() end
		function task.close(status: string): any
			local position = table.find(running, task)
			if position then
				local word = entry.shorten(status)
				table.remove(running, position)
				writer.enqueue(function()
					receipt = writer.issue(facts, word)
					clear_intent()
				end)
			end
			return receipt
		end
		table.insert(running, task)
		writer.run(function()
			facts.offset = chain.size(ctx)
			clear_intent = intents.record(ctx, facts.id, "task", facts, false)
		end)
		return task
	end

	function tasks.of(agent: Agent?): Task?
		if not agent then
			return nil
		end
		for index = #running, 1, -1 do
			if running[index].session == agent.id then
				return running[index]
			end
		end
		return tasks.of(agent.parent)
	end

	function tasks.cancel(is_over: (Task) -> boolean)
		for _, task in table.clone(running) do
			if is_over(task) then
				task.close("cancelled")
			end
		end
	end

	return tasks
end

return { new = new }
