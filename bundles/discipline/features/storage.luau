--!strict
-- Reads the log, and changes it under a lock. A change replaces the file at once, so readers need no lock,
-- and a crash leaves all of the change or none.

local fold = require("./fold")
local format = require("./format")
local hash = require("@wrench/hash")
local import = require("./import")
local json = require("@wrench/json")
local path = require("@wrench/path")
local text = require("@wrench/text")
local time = require("@wrench/time")

local LISTS = { format.LIST, "feature-list.json", "features.json" }
local LOCK_WAIT = 20000
local COMMIT_LIMIT = 30000

--- The log as it was read, and what it adds up to.
export type Book = {
	--- The log's bytes; nil if there is no such file.
	log: string?,
	state: any,
	--- A hand-kept list that stands in for the log until the first change.
	import: { name: string, source: string, events: { any } }?,
}

local function read(fs: Fs, file: string): string?
	return if fs.stat(file) then fs.read(file) else nil
end

local function is_blank(content: string?): boolean
	return not fold.is_filled(table.concat(text.lines(content or "")))
end

--- What init writes, however git or a formatter has saved it since. It holds nothing to import.
local function is_new_list(source: string): boolean
	local ok, list = pcall(json.decode, source, nil)
	if not ok or type(list) ~= "table" then
		return false
	end
	list.status_legend = nil
	return json.encode(list) == '{"features":[]}'
end

local function open(fs: Fs, root: string): Book
	local log = read(fs, path.join(root, format.LOG))
	if not is_blank(log) then
		return { log = log, state = fold.replay(log) }
	end
	for _, name in LISTS do
		local source = read(fs, path.join(root, name)) or ""
		local is_list = if name == format.LIST then not is_blank(source) else import.tracks_work(source)
		if is_list and not is_new_list(source) then
			local ok, state, events = pcall(import.read, source, time.now())
			if not ok then
				error(`invalid: {name} has no log and cannot be imported: {state}\n  mend it, or move it away`, 0)
			end
			return { log = log, state = state, import = { name = name, source = source, events = events } }
		end
	end
	return { log = log, state = fold.replay("") }
end

--- A second log in a subfolder would allow a second feature in progress. One that init has set up may have its own.
local function expect_root(fs: Fs, workspace: string)
	for _, name in { format.LOG, table.unpack(LISTS) } do
		if fs.stat(path.join(workspace, name)) then
			return
		end
	end
	local folder, owner = workspace, nil :: string?
	while not fs.stat(path.join(folder, ".git")) do
		if folder == path.dirname(folder) then
			return
		end
		folder = path.dirname(folder)
		local has_features = fs.stat(path.join(folder, format.LOG)) or fs.stat(path.join(folder, format.LIST))
		owner = owner or if has_features then folder else nil
	end
	if owner then
		local cure = "start Wrench there, or give this folder its own with agent_discipline_init"
		error(`invalid: this repository's features are kept in {owner}; {cure}`, 0)
	end
end

local function describe(fault: { line: number, reason: string }): string
	return `{format.LOG} is corrupt at line {fault.line}: {fault.reason}`
end

local function expect_sound(state: any)
	if state.corrupt then
		error(`conflict: {describe(state.corrupt)}\n  nothing can change until the user runs /features repair`, 0)
	end
end

--- The name holds a hash, so one copy never replaces a different one.
local function keep_copy(fs: Fs, label: string, extension: string, content: string): string
	local name = `{format.FOLDER}/{label}-{string.sub(hash.sha256(content), 1, 12)}.{extension}`
	fs.write(name, content, { sync = true })
	return name
end

--- `if_hash` catches writers that take no lock, such as an editor or git.
local function replace_log(fs: Fs, old: string?, new: string)
	local options: WriteOptions = if old
		then { sync = true, if_hash = hash.sha256(old) }
		else { sync = true, mode = "create" }
	fs.write(format.LOG, new, options)
end

local function project(ctx: Context, state: any)
	local ok, cause = pcall(function(): any
		return ctx.fs.write(format.LIST, format.projection(state))
	end)
	-- The log has the change by now, so to raise would tell the caller the opposite of what happened.
	if not ok then
		ctx.log(`{format.LIST} is out of date ({cause}); /features repair rewrites it`)
	end
end

--- Shielded, because a cancelled call would neither finish its writes nor let go of the lock.
local function locked(ctx: Context, task: (book: Book) -> any): any
	return ctx.shield(COMMIT_LIMIT, function()
		local unlock = ctx.fs.lock(`{format.FOLDER}/.lock`, LOCK_WAIT)
		local ok, result = pcall(function()
			if not ctx.fs.stat(`{format.FOLDER}/.gitignore`) then
				ctx.fs.write(`{format.FOLDER}/.gitignore`, ".lock\n")
			end
			return task(open(ctx.fs, ctx.paths.workspace))
		end)
		unlock()
		if not ok then
			error(result, 0)
		end
		return result
	end)
end

--- Stores `events`, which `book.state` already includes. Returns all that was stored, and where an
--- imported list is kept.
local function append(ctx: Context, book: Book, events: { any }): ({ any }, string?)
	local imported, kept = book.import, nil :: string?
	if imported then
		kept = if imported.name == format.LIST
			then keep_copy(ctx.fs, "imported", "json", imported.source)
			else imported.name
		events = table.move(events, 1, #events, #imported.events + 1, table.clone(imported.events))
	end
	local old = book.log or ""
	local gap = if old == "" or string.sub(old, -1) == "\n" then "" else "\n"
	replace_log(ctx.fs, book.log, old .. gap .. format.lines(events))
	project(ctx, book.state)
	return events, kept
end

local function repair(ctx: Context, book: Book): { dropped: { any }, kept: string? }
	local state, sound, dropped = fold.salvage(book.log or "")
	for _, fault in dropped do
		if fault.newer then
			error(`conflict: {describe(fault)}\n  a newer program wrote it: update Wrench, or remove that line`, 0)
		end
	end
	local kept: string? = nil
	if #dropped > 0 then
		kept = keep_copy(ctx.fs, "corrupt", "jsonl", book.log or "")
		replace_log(ctx.fs, book.log, sound)
	end
	-- With no event left, the list may be all that there is: it stays, to be imported.
	if #state.order > 0 then
		ctx.fs.write(format.LIST, format.projection(state))
	end
	return { dropped = dropped, kept = kept }
end

return {
	open = open,
	describe = describe,
	expect_root = expect_root,
	expect_sound = expect_sound,
	locked = locked,
	append = append,
	repair = repair,
}
