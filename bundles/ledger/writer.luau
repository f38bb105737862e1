--!strict
-- Every change to the ledger's folder. What cannot be written now waits in a queue, in order.

local chain = require("./chain")
local notes = require("./notes")
local receipts = require("./receipts")

local LOCK_WAIT = 20000
local PATIENCE = 30000

type Job = () -> ()

return function(ctx: Context)
	local queue: { Job } = {}
	local head: any = chain.START
	local writer = {}

	local function recover()
		local last
		head, last = chain.mend(ctx)
		notes.collect(ctx, function(kind: string, content: any)
			-- A process can die between writing a record and taking its note away.
			if kind == "call" and not (last.session == content.session and last.call == content.call) then
				head = chain.append(ctx, head, content)
			elseif kind == "task" and not ctx.fs.stat(receipts.path(ctx, content.id)) then
				receipts.issue(ctx, head, content, "interrupted")
			end
		end)
	end

	local function catch_up(finally: Job?): any
		recover()
		while queue[1] do
			queue[1]()
			table.remove(queue, 1)
		end
		return finally and finally()
	end

	--- Does the queued jobs and then `job`, under the lock. Returns why it could not.
	function writer.now(job: Job?): string?
		local ok, problem = pcall(ctx.shield, PATIENCE, function()
			local unlock = ctx.fs.lock(`{ctx.paths.data}/lock`, LOCK_WAIT)
			local done, why = pcall(catch_up, job)
			unlock()
			if not done then
				error(why, 0)
			end
		end)
		return if ok then nil else `the ledger {chain.path(ctx)} cannot be written ({problem})`
	end

	--- Like `now`, but a job that fails is tried again before any later one.
	function writer.surely(job: Job): string?
		table.insert(queue, job)
		return writer.now(nil)
	end

	function writer.waiting(): number
		return #queue
	end

	--- For a job to call, as is the next.
	function writer.append(fields: any)
		head = chain.append(ctx, head, fields)
	end

	function writer.issue(task: any, status: string): any
		return receipts.issue(ctx, head, task, status)
	end

	return writer
end
