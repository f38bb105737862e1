--!strict
-- The file ledger.jsonl. Reading needs no lock; `repair` and `append` need the ledger's.

local hash = require("@wrench/hash")
local hashed_line = require("./hashed_line")
local time = require("@wrench/time")

local BLOCK = 1024 * 1024
local TAIL = 16 * 1024
local ORDER = string.split("v seq time task session call parent caller tool decision by asked reason outcome", " ")
local TYPES = { seq = "number", prev = "string", time = "string", outcome = "string" }

--- The last entry, or a stand-in for it in an empty ledger.
export type Head = { seq: number, hash: string, session: string?, call: string? }

local START: Head = { seq = 0, hash = hashed_line.NO_HASH }

local chain = { START = START }

function chain.path(ctx: Context): string
	return `{ctx.paths.data}/ledger.jsonl`
end

function chain.size(ctx: Context): number
	local stat = ctx.fs.stat(chain.path(ctx))
	if stat and stat.kind ~= "file" then
		error(`invalid: {chain.path(ctx)} is not a file`, 0)
	end
	return if stat then stat.size else 0
end

function chain.parse(line: string): (any, string?)
	return hashed_line.decode(line, TYPES)
end

local function is_blank(line: string): boolean
	return line == "\u{FEFF}" or not string.find(line, "%S")
end

--- Visits the lines from byte `from` on, with their numbers. `whole` is false for a last one that has no ending.
function chain.scan(ctx: Context, from: number, visit: (line: string, number: number, whole: boolean) -> ())
	local size = chain.size(ctx)
	local rest = ""
	local number = 0
	for offset = from, size - 1, BLOCK do
		local block = ctx.fs.read(chain.path(ctx), { offset = offset, length = math.min(BLOCK, size - offset) })
		local lines = string.split(rest .. block, "\n")
		rest = table.remove(lines) :: string
		for _, line in lines do
			number += 1
			if not is_blank(line) then
				visit(line, number, true)
			end
		end
		if #rest > BLOCK then
			visit(rest, number + 1, true)
			rest = ""
		end
		-- A wait renews the CPU budget, and lets the rest of Wrench run.
		ctx.sleep(0)
	end
	if not is_blank(rest) then
		visit(rest, number + 1, false)
	end
end

--- Up to `count` whole lines from the end, newest first, and the bytes after the last line ending.
local function tail(ctx: Context, count: number): ({ string }, string)
	local size = chain.size(ctx)
	local length = TAIL
	while size > 0 do
		local offset = math.max(0, size - length)
		local pieces = string.split(ctx.fs.read(chain.path(ctx), { offset = offset, length = size - offset }), "\n")
		local rest = table.remove(pieces) :: string
		local lines = {}
		for index = #pieces, if offset > 0 then 2 else 1, -1 do
			if #lines < count and not is_blank(pieces[index]) then
				table.insert(lines, pieces[index])
			end
		end
		if #lines == count or offset == 0 then
			return lines, rest
		end
		length *= 4
	end
	return {}, ""
end

--- The intact ones among the last entries, newest first.
function chain.recent(ctx: Context, count: number): { any }
	local entries = {}
	for _, line in (tail(ctx, count)) do
		entries[#entries + 1] = chain.parse(line)
	end
	return entries
end

local function follow(head: Head, fields: { [string]: any }): (string, Head)
	local entry = table.clone(fields)
	entry.seq = head.seq + 1
	entry.prev = head.hash
	entry.time = fields.time or time.format(time.now())
	local line, hashed = hashed_line.encode(entry, ORDER)
	return line .. "\n", hashed
end

function chain.append(ctx: Context, head: Head, fields: { [string]: any }): Head
	local line, entry = follow(head, fields)
	ctx.fs.write(chain.path(ctx), line, { mode = "append", sync = true })
	return entry
end

--- Moves half a line aside and says so in its place. A copy takes over in one step, so a second crash does no harm.
local function set_aside_fragment(ctx: Context, head: Head, fragment: string): Head
	local path = chain.path(ctx)
	local kept = chain.size(ctx) - #fragment
	local digest = hash.sha256(fragment)
	local copy = `{path}.new`
	local name = `torn/{string.sub(digest, 1, 16)}.txt`
	ctx.fs.write(`{ctx.paths.data}/{name}`, fragment, { sync = true })
	ctx.fs.write(copy, "")
	for offset = 0, kept - 1, BLOCK do
		local block = ctx.fs.read(path, { offset = offset, length = math.min(BLOCK, kept - offset) })
		ctx.fs.write(copy, block, { mode = "append" })
	end
	local reason = `{#fragment} bytes of an unfinished line were moved to {name}`
	local line, entry = follow(head, { outcome = "repair", reason = reason, result = digest })
	ctx.fs.write(copy, line, { mode = "append", sync = true })
	ctx.fs.rename(copy, path)
	return entry
end

--- Makes the file ready for one more line, or raises. Returns the head, and the last entry before any repair.
function chain.repair(ctx: Context): (Head, Head)
	local lines, fragment = tail(ctx, 1)
	local unended = chain.parse(fragment)
	-- Appending nothing shows whether the file can be opened for writing.
	ctx.fs.write(chain.path(ctx), if unended then "\n" else "", { mode = "append" })
	if unended then
		return unended, unended
	end
	local last: Head = START
	if lines[1] then
		local entry, fault = chain.parse(lines[1])
		last = entry or error(`invalid: its last line {fault}`, 0)
	end
	return if is_blank(fragment) then last else set_aside_fragment(ctx, last, fragment), last
end

return chain
