--!strict
-- An intent is a file that stands for a call or a task that has begun and is not yet recorded. Its process holds a
-- lock on it, so one that can be locked was left by a process that died. All of this happens under the ledger's lock.

local encoding = require("@wrench/encoding")
local hashed_line = require("./hashed_line")
local random = require("@wrench/random")
local time = require("@wrench/time")

local intents = {}

local function folder(ctx: Context): string
	return `{ctx.paths.data}/open`
end

--- For an intent, and so for a task. Ids sort by time.
function intents.new_id(): string
	return `{time.format(time.now(), "%Y%m%d-%H%M%S%3f", true)}-{encoding.hex(random.bytes(3))}`
end

--- Returns the function that removes the intent.
function intents.record(ctx: Context, id: string, kind: "call" | "task", content: any, sync: boolean): () -> ()
	local path = `{folder(ctx)}/{kind}-{id}.json`
	ctx.fs.write(path, hashed_line.encode({ content = content }, { "v" }) .. "\n", { sync = sync })
	local unlock = ctx.fs.lock(path, 0)
	return function()
		-- Raising here would have the record, which is already written, written again.
		pcall(ctx.fs.remove, path)
		unlock()
	end
end

--- Hands each abandoned intent to `settle`, and removes it. Calls sort before tasks, whose receipts count them.
function intents.recover(ctx: Context, settle: (kind: string, content: any) -> ())
	if not ctx.fs.stat(folder(ctx)) then
		return
	end
	for _, file in ctx.fs.list(folder(ctx)) do
		local path = `{folder(ctx)}/{file.name}`
		local kind = string.match(file.name, "^(%a+)%-[%x-]+%.json$")
		if not kind then
			continue
		end
		local abandoned, unlock = pcall(ctx.fs.lock, path, 0)
		if abandoned then
			unlock()
			local intent = hashed_line.decode(ctx.fs.read(path), { content = "table" })
			if intent then
				settle(kind, intent.content)
			end
			ctx.fs.remove(path)
		end
	end
end

return intents
