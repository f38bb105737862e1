--!strict
-- Receipts: one file for each task, in a folder for each day. A task's id starts with its day and time.

local chain = require("./chain")
local hashed_line = require("./hashed_line")
local time = require("@wrench/time")

local ORDER = string.split("v task title status started ended session first last calls denied failed lines head", " ")
local TYPES = { task = "string", title = "string", status = "string", lines = "number", head = "string" }

--- `offset` is the size of the ledger when the task began.
export type Task = {
	id: string,
	title: string,
	session: string,
	started: string,
	labels: { [string]: string }?,
	offset: number?,
}

local receipts = {}

function receipts.path(ctx: Context, id: string): string
	return `{ctx.paths.data}/receipts/{string.sub(id, 1, 8)}/{id}.json`
end

function receipts.parse(source: string): (any, string?)
	return hashed_line.decode(source, TYPES)
end

local function newest_first(ctx: Context, folder: string, pattern: string): { string }
	local stat = ctx.fs.stat(folder)
	local names = {}
	local entries = if stat and stat.kind == "dir" then ctx.fs.list(folder) else {}
	for index = #entries, 1, -1 do
		names[#names + 1] = string.match(entries[index].name, pattern)
	end
	return names :: any
end

--- The ids of up to `limit` receipts, newest first.
function receipts.ids(ctx: Context, limit: number): { string }
	local root = `{ctx.paths.data}/receipts`
	local ids = {}
	for _, day in newest_first(ctx, root, "^%d+$") do
		for _, id in newest_first(ctx, `{root}/{day}`, `^({day}%-[%x-]+)%.json$`) do
			if #ids == limit then
				return ids
			end
			table.insert(ids, id)
		end
	end
	return ids
end

function receipts.read(ctx: Context, id: string): string
	return ctx.fs.read(receipts.path(ctx, id))
end

--- Counts from the ledger itself, so that a task whose process died gets the same receipt as any other.
function receipts.issue(ctx: Context, head: chain.Head, task: Task, status: string): any
	local fields: any = {
		task = task.id,
		title = task.title,
		status = status,
		started = task.started,
		ended = time.format(time.now()),
		session = task.session,
		labels = task.labels,
		calls = 0,
		denied = 0,
		failed = 0,
		lines = head.seq,
		head = head.hash,
	}
	chain.scan(ctx, task.offset or 0, function(line: string)
		local entry = string.find(line, task.id, 1, true) and chain.parse(line)
		if entry and entry.task == task.id then
			fields.first = fields.first or entry.seq
			fields.last = entry.seq
			fields.calls += 1
			fields.denied += if entry.outcome == "denied" then 1 else 0
			fields.failed += if entry.outcome == "error" or entry.outcome == "unknown" then 1 else 0
		end
	end)
	local line, receipt = hashed_line.encode(fields, ORDER)
	ctx.fs.write(receipts.path(ctx, task.id), line .. "\n", { sync = true })
	return receipt
end

return receipts
