--!strict
-- The tasks that are open in this process. Each leaves a note, and gets its receipt when it is closed.

local chain = require("./chain")
local entry = require("./entry")
local notes = require("./notes")
local time = require("@wrench/time")

type Task = {
	id: string,
	session: string,
	--- Set where the task is nothing but that call.
	call: string?,
	--- Set where a plugin opened it.
	opener: Consumer?,
	--- Returns the receipt; nil while it cannot be written.
	close: (status: string) -> any,
}

return function(ctx: Context, writer: any)
	local running: { Task } = {}
	local tasks = {}

	function tasks.open(agent: Agent, title: string, labels: any, opener: Consumer?): Task
		local facts: any = {
			id = notes.new_id(agent),
			title = entry.brief(title),
			session = agent.id,
			started = time.format(time.now()),
			labels = entry.labels(labels),
		}
		local task: Task = { id = facts.id, session = agent.id, opener = opener } :: any
		local receipt: any = nil
		local take_note: () -> () = function() end
		function task.close(status: string): any
			local position = table.find(running, task)
			if position then
				local word = entry.brief(status)
				table.remove(running, position)
				writer.surely(function()
					receipt = writer.issue(facts, word)
					take_note()
				end)
			end
			return receipt
		end
		table.insert(running, task)
		writer.now(function()
			facts.offset = chain.size(ctx)
			take_note = notes.leave(ctx, facts.id, "task", facts, false)
		end)
		return task
	end

	--- The newest task of that agent, or else of its nearest ancestor that has one.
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
