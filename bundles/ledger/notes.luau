--!strict
-- A note stands for a call or a task that has begun and is not yet recorded. Its process holds a lock on it,
-- so a note that can be locked was left by one that died. All of this happens under the ledger's lock.

local hash = require("@wrench/hash")
local seal = require("./seal")
local time = require("@wrench/time")

local notes = {}
local made = 0

local function folder(ctx: Context): string
	return `{ctx.paths.data}/open`
end

--- For a note, and so for a task. Ids sort by time.
function notes.new_id(agent: Agent): string
	local now = time.now()
	made += 1
	local salt = string.sub(hash.sha256(`{agent.id} {now} {made} {math.random()}`), 1, 6)
	return `{time.format(now, "%Y%m%d-%H%M%S%3f", true)}-{salt}`
end

--- Returns the function that takes the note away.
function notes.leave(ctx: Context, id: string, kind: "call" | "task", content: any, sync: boolean): () -> ()
	local path = `{folder(ctx)}/{kind}-{id}.json`
	ctx.fs.write(path, seal.close({ content = content }, { "v" }) .. "\n", { sync = sync })
	local unlock = ctx.fs.lock(path, 0)
	return function()
		-- Raising here would have the record, which is already written, written again.
		pcall(ctx.fs.remove, path)
		unlock()
	end
end

--- Hands each abandoned note to `settle`, and removes it. Calls sort before tasks, whose receipts count them.
function notes.collect(ctx: Context, settle: (kind: string, content: any) -> ())
	if not ctx.fs.stat(folder(ctx)) then
		return
	end
	for _, file in ctx.fs.list(folder(ctx)) do
		local path, kind = `{folder(ctx)}/{file.name}`, string.match(file.name, "^(%a+)%-[%x-]+%.json$")
		if not kind then
			continue
		end
		local abandoned, unlock = pcall(ctx.fs.lock, path, 0)
		if abandoned then
			unlock()
			local note = seal.open(ctx.fs.read(path), { content = "table" })
			if note then
				settle(kind, note.content)
			end
			ctx.fs.remove(path)
		end
	end
end

return notes
