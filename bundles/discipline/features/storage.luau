--!strict
-- Reads the log, and changes it under a lock. A change replaces the file at once, so readers need no lock,
-- and a crash leaves all of the change or none.

local format = require("./format")
local hash = require("@wrench/hash")
local import = require("./import")
local json = require("@wrench/json")
local path = require("@wrench/path")
local state_machine = require("./state_machine")
local text = require("@wrench/text")
local time = require("@wrench/time")

type Event = state_machine.Event
type State = state_machine.State

local LISTS = { format.LIST, "feature-list.json", "features.json" }
local LOCK_TIMEOUT = 20000
local COMMIT_TIMEOUT = 30000

--- The log as it was read, and what it adds up to.
export type FeatureLog = {
	--- The log's bytes; nil if there is no such file.
	content: string?,
	state: State,
	--- A hand-kept list that stands in for the log until the first change.
	import: { name: string, source: string, events: { Event } }?,
}

--- `kept` is where the log was copied to, if any line was dropped.
export type Repair = { dropped: { state_machine.Fault }, kept: string? }

local function read(fs: Fs, file: string): string?
	return if fs.stat(file) then fs.read(file) else nil
end

local function is_blank(content: string?): boolean
	return not state_machine.is_filled(table.concat(text.lines(content or "")))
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

local function open(fs: Fs, root: string): FeatureLog
	local log = read(fs, path.join(root, format.LOG))
	if log and not is_blank(log) then
		return { content = log, state = state_machine.replay(log) }
	end
	for _, name in LISTS do
		local source = read(fs, path.join(root, name)) or ""
		local is_list = if name == format.LIST then not is_blank(source) else import.tracks_work(source)
		if is_list and not is_new_list(source) then
			local ok, state, events = pcall(import.read, source, time.now())
			if not ok then
				error(`invalid: {name} has no log and cannot be imported: {state}\n  mend it, or move it away`, 0)
			end
			return { content = log, state = state, import = { name = name, source = source, events = events } }
		end
	end
	return { content = log, state = state_machine.replay("") }
end

--- A second log in a subfolder would allow a second feature in progress. One that init has set up may have its own.
local function expect_root(fs: Fs, workspace: string)
	for _, name in { format.LOG, table.unpack(LISTS) } do
		if fs.stat(path.join(workspace, name)) then
			return
		end
	end
	local folder = workspace
	local owner: string? = nil
	while not fs.stat(path.join(folder, ".git")) do
		if folder == path.dirname(folder) then
			return
		end
		folder = path.dirname(folder)
		local has_features = fs.stat(path.join(folder, format.LOG)) or fs.stat(path.join(folder, format.LIST))
		owner = owner or if has_features then folder else nil
	end
	if owner then
		local hint = "start Wrench there, or give this folder its own with agent_discipline_init"
		error(`invalid: this repository's features are kept in {owner}; {hint}`, 0)
	end
end

local function describe(fault: state_machine.Fault): string
	return `{format.LOG} is corrupt at line {fault.line}: {fault.reason}`
end

local function expect_intact(state: State)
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

local function write_list(ctx: Context, state: State)
	local ok, cause = pcall(function(): any
		return ctx.fs.write(format.LIST, format.render_list(state))
	end)
	-- The log has the change by now, so to raise would tell the caller the opposite of what happened.
	if not ok then
		ctx.log(`{format.LIST} is out of date ({cause}); /features repair rewrites it`)
	end
end

--- Shielded, so that a cancelled call still finishes its writes.
local function locked<T>(ctx: Context, task: (feature_log: FeatureLog) -> T): T
	local function with_lock(scope: Context): T
		scope.fs.lock(`{format.FOLDER}/.lock`, LOCK_TIMEOUT)
		if not ctx.fs.stat(`{format.FOLDER}/.gitignore`) then
			ctx.fs.write(`{format.FOLDER}/.gitignore`, ".lock\n")
		end
		return task(open(ctx.fs, ctx.paths.workspace))
	end
	return ctx.shield(COMMIT_TIMEOUT, function()
		return ctx.scope(with_lock)
	end)
end

--- Stores `events`, which `feature_log.state` already includes. Returns all that was stored, and where an
--- imported list is kept.
local function append(ctx: Context, feature_log: FeatureLog, events: { Event }): ({ Event }, string?)
	local imported = feature_log.import
	local kept: string? = nil
	if imported then
		kept = if imported.name == format.LIST
			then keep_copy(ctx.fs, "imported", "json", imported.source)
			else imported.name
		events = table.move(events, 1, #events, #imported.events + 1, table.clone(imported.events))
	end
	local old = feature_log.content or ""
	local gap = if old == "" or string.sub(old, -1) == "\n" then "" else "\n"
	replace_log(ctx.fs, feature_log.content, old .. gap .. format.lines(events))
	write_list(ctx, feature_log.state)
	return events, kept
end

local function repair(ctx: Context, feature_log: FeatureLog): Repair
	local state, good_lines, dropped = state_machine.salvage(feature_log.content or "")
	for _, fault in dropped do
		if fault.newer then
			error(`conflict: {describe(fault)}\n  a newer program wrote it: update Wrench, or remove that line`, 0)
		end
	end
	local kept: string? = nil
	if #dropped > 0 then
		kept = keep_copy(ctx.fs, "corrupt", "jsonl", feature_log.content or "")
		replace_log(ctx.fs, feature_log.content, good_lines)
	end
	-- With no event left, the list may be all that there is: it stays, to be imported.
	if #state.order > 0 then
		ctx.fs.write(format.LIST, format.render_list(state))
	end
	return { dropped = dropped, kept = kept }
end

return {
	open = open,
	describe = describe,
	expect_root = expect_root,
	expect_intact = expect_intact,
	locked = locked,
	append = append,
	repair = repair,
}
