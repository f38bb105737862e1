--!strict
-- Every change to the ledger's folder. What cannot be written now waits in a queue, in order.

local chain = require("./chain")
local intents = require("./intents")
local receipts = require("./receipts")

local LOCK_TIMEOUT = 20000
local WRITE_TIMEOUT = 30000

type Job = () -> ()

export type Writer = {
	--- Does the queued jobs and then `job`, under the lock. Returns why it could not.
	run: (job: Job?) -> string?,
	--- Like `run`, but a job that fails is tried again before any later one.
	enqueue: (job: Job) -> string?,
	queued: () -> number,
	--- These two need the lock, so only a job may call them.
	append: (fields: { [string]: any }) -> (),
	issue: (task: receipts.Task, status: string) -> any,
}

local function new(ctx: Context): Writer
	local queue: { Job } = {}
	local head: chain.Head = chain.START
	local writer = {}

	local function recover()
		local repaired, last = chain.repair(ctx)
		head = repaired
		intents.recover(ctx, function(kind: string, content: any)
			-- A process can die between writing a record and removing its intent.
			if kind == "call" and not (last.session == content.session and last.call == content.call) then
				head = chain.append(ctx, head, content)
			elseif kind == "task" and not ctx.fs.stat(receipts.path(ctx, content.id)) then
				receipts.issue(ctx, head, content, "interrupted")
			end
		end)
	end

	local function run_locked(scope: Context, job: Job?)
		scope.fs.lock(`{ctx.paths.data}/lock`, LOCK_TIMEOUT)
		recover()
		while queue[1] do
			queue[1]()
			table.remove(queue, 1)
		end
		if job then
			job()
		end
	end

	function writer.run(job: Job?): string?
		local ok, problem = pcall(ctx.shield, WRITE_TIMEOUT, function()
			ctx.scope(function(scope: Context)
				run_locked(scope, job)
			end)
		end)
		return if ok then nil else `the ledger {chain.path(ctx)} cannot be written ({problem})`
	end

	function writer.enqueue(job: Job): string?
		table.insert(queue, job)
		return writer.run(nil)
	end

	function writer.queued(): number
		return #queue
	end

	function writer.append(fields: { [string]: any })
		head = chain.append(ctx, head, fields)
	end

	function writer.issue(task: receipts.Task, status: string): any
		return receipts.issue(ctx, head, task, status)
	end

	return writer
end

return { new = new }
