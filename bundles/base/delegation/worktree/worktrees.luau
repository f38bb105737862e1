--!strict
-- Makes, inspects, applies and removes the worktrees of the workspace. All that is known of one is in git.

local encoding = require("@wrench/encoding")
local git = require("./git")
local hash = require("@wrench/hash")
local path = require("@wrench/path")
local random = require("@wrench/random")
local text = require("@wrench/text")

local HOLDER = ".wrench-worktrees"
local LOCK_TIMEOUT = 540000
local WRITE_TIMEOUT = 30000
local MAX_NAME = 60
local MAX_BATCH = 1000
--- Below the size at which the output of git is cut.
local MAX_CHECKED_BYTES = 7000000

--- What tools make again by themselves. Any other ignored file may be somebody's work.
local CACHES = {
	"*.egg-info",
	"*.o",
	"*.pyc",
	"*.tsbuildinfo",
	".*_cache",
	".coverage",
	".DS_Store",
	".hypothesis",
	".tox",
	".venv",
	"__pycache__",
	"node_modules",
}

export type Work = {
	--- Git's ids of what it started from, and of what it holds now.
	base: string,
	tree: string,
	--- The newest of each line of its commits that no branch has.
	commits: { string },
	--- The workspace's path in its checkout: "" at the top, and otherwise with a slash at its end.
	prefix: string,
	--- Relative to the top of the checkout.
	changed: { string },
	--- What no diff holds: ignored files, inner repositories and what is only staged.
	uncarried: { string },
}

--- By a worktree's folder: the workspace's files that it would change, as of its last inspection.
local last_targets: { [string]: { string } } = {}

local worktrees = {}

local function holder(ctx: Context): string
	local folder = path.join(ctx.paths.workspace, HOLDER)
	if ctx.fs.resolve(folder) ~= folder then
		error(`conflict: {folder} is a link, and worktrees go in a folder of that name; remove the link`, 0)
	end
	return folder
end

local function is_name(name: string): boolean
	return #name <= MAX_NAME and string.find(name, "^%w[%w_-]*$") ~= nil
end

function worktrees.folder(ctx: Context, name: string): string
	if not is_name(name) then
		error(`invalid: "{name}" cannot name a worktree; use at most {MAX_NAME} letters, digits, - and _`, 0)
	end
	return path.join(holder(ctx), name)
end

function worktrees.new_name(prefix: string): string
	return `{prefix}-{encoding.hex(random.bytes(3))}`
end

function worktrees.names(ctx: Context): { string }
	local folder = holder(ctx)
	if not ctx.fs.stat(folder) then
		return {}
	end
	local names: { string } = {}
	for _, entry in ctx.fs.list(folder) do
		if entry.kind == "dir" and not entry.link and is_name(entry.name) then
			table.insert(names, entry.name)
		end
	end
	return names
end

local function lock_of(ctx: Context, folder: string): string
	return `{ctx.paths.data}/locks/{string.sub(hash.sha256(folder), 1, 16)}`
end

function worktrees.lock_file(ctx: Context, name: string): string
	return lock_of(ctx, worktrees.folder(ctx, name))
end

--- Keeps every other user of the worktree out until `ctx` ends. False if there is one already.
function worktrees.claim(ctx: Context, name: string): boolean
	return (pcall(ctx.fs.lock, worktrees.lock_file(ctx, name), 0))
end

--- Runs `change` while no other call or process makes, applies or removes a worktree here.
local function alone(ctx: Context, change: () -> ...any): ...any
	return ctx.scope(function(scope: Context)
		scope.fs.lock(lock_of(ctx, holder(ctx)), LOCK_TIMEOUT)
		return change()
	end)
end

--- Returns the folder in it that stands for the workspace. The caller has claimed it.
function worktrees.create(ctx: Context, name: string): string
	local folder = worktrees.folder(ctx, name)
	return alone(ctx, function()
		if ctx.fs.stat(folder) then
			error(`exists: {folder} is there already; try again`, 0)
		end
		local ok, result = pcall(git, ctx, { "create", folder }, nil)
		if ok then
			return path.join(folder, `./{string.gsub(result, "\n$", "")}`)
		end
		if ctx.fs.stat(holder(ctx)) then
			pcall(git, ctx, { "delete", folder }, nil)
			pcall(git, ctx, { "forget", folder }, nil)
		end
		error(`failed: no worktree was made: {result}`, 0)
	end)
end

local function is_cache(ctx: Context, folder: string, file: string): boolean
	-- A common name for sources too. Cargo tags its own.
	if path.basename(file) == "target" then
		local ok, tag = pcall(ctx.fs.stat, path.join(folder, `./{file}`, "CACHEDIR.TAG"))
		return ok and tag ~= nil
	end
	for _, pattern in CACHES do
		if path.matches(pattern, path.basename(file)) then
			return true
		end
	end
	return false
end

--- A file of the checkout, as the workspace's tools name it.
local function target_of(ctx: Context, work: Work, file: string): string
	local top = path.join(ctx.paths.workspace, `./{string.gsub(work.prefix, "[^/]+", "..")}`)
	local absolute = path.join(top, `./{file}`)
	return path.relative(absolute, ctx.paths.workspace) or absolute
end

local function targets_of(ctx: Context, work: Work): { string }
	local files: { string } = {}
	for index, file in work.changed do
		files[index] = target_of(ctx, work, file)
	end
	return files
end

function worktrees.targets(folder: string): { string }?
	return last_targets[folder]
end

function worktrees.inspect(ctx: Context, name: string): Work
	local ok, printed = pcall(git, ctx, { "inspect", worktrees.folder(ctx, name) }, nil)
	if not ok then
		error(`failed: the worktree {name} cannot be inspected: {printed}`, 0)
	end
	local work: Work = { base = "", tree = "", prefix = "", commits = {}, changed = {}, uncarried = {} }
	for kind, value in string.gmatch(printed, "(%l+) ([^%z]*)%z") do
		if kind == "changed" then
			table.insert(work.changed, value :: string)
		elseif kind == "commit" then
			table.insert(work.commits, value :: string)
		elseif kind == "uncarried" then
			local file = string.gsub(value :: string, "^%./", "")
			if not is_cache(ctx, worktrees.folder(ctx, name), file) and not table.find(work.uncarried, file) then
				table.insert(work.uncarried, file)
			end
		elseif value ~= "" then
			(work :: any)[kind] = value
		end
	end
	last_targets[worktrees.folder(ctx, name)] = targets_of(ctx, work)
	return work
end

function worktrees.is_clean(work: Work): boolean
	return #work.changed == 0 and #work.uncarried == 0 and #work.commits == 0
end

--- A line for each file, and then the hunks.
function worktrees.diff(ctx: Context, name: string, work: Work): string
	return text.clean(git(ctx, { "changes", worktrees.folder(ctx, name), work.base, work.tree }))
end

function worktrees.remove(ctx: Context, name: string)
	local folder = worktrees.folder(ctx, name)
	alone(ctx, function()
		git(ctx, { "delete", folder })
		git(ctx, { "forget", folder })
	end)
end

--- Removes it if it is clean. Otherwise returns its work. The caller has claimed it.
function worktrees.tidy(ctx: Context, name: string): Work?
	local work = worktrees.inspect(ctx, name)
	if not worktrees.is_clean(work) then
		return work
	end
	worktrees.remove(ctx, name)
	return nil
end

--- Guards know `write`, and so hear of each file as one. Raises the first refusal.
local function pass_gate(ctx: Context, folder: string, work: Work, ours: string, merged: string)
	local printed = git(ctx, { "contents", folder, ours, merged })
	local fields = string.split(printed, "\0")
	if #printed >= MAX_CHECKED_BYTES or table.remove(fields) ~= "end" then
		error("limit: the changed files are too large for guards to check; merge them by hand", 0)
	end
	local calls: { any } = {}
	for index = 1, #fields, 2 do
		local content = if utf8.len(fields[index + 1]) then fields[index + 1] else ""
		local args = { path = target_of(ctx, work, fields[index]), content = content }
		table.insert(calls, { name = "write", args = args })
	end
	for first = 1, #calls, MAX_BATCH do
		ctx.tools.check(table.move(calls, first, math.min(first + MAX_BATCH - 1, #calls), 1, {}))
	end
end

--- Merges its changes into the workspace, all or none. They then no longer count as its work.
function worktrees.apply(ctx: Context, name: string, work: Work)
	local folder = worktrees.folder(ctx, name)
	alone(ctx, function()
		local merges, printed = pcall(git, ctx, { "merge", folder, work.base, work.tree }, nil)
		if not merges then
			local cure = `The work is still in {folder}. Merge it by hand from there, and then drop the worktree.`
			error(`conflict: nothing was applied; {printed}\n{cure}`, 0)
		end
		local ours, merged = table.unpack(string.split(text.trim(printed), " "))
		local passed, refusal = pcall(pass_gate :: any, ctx, folder, work, ours, merged)
		if not passed then
			error(`{refusal}\nNothing was applied. The work is still in {folder}.`, 0)
		end
		local written, why = pcall(ctx.shield, WRITE_TIMEOUT, function()
			return git(ctx, { "write", folder, ours, merged })
		end)
		if not written then
			error(`failed: writing broke off, so check your files; all the work is still in {folder}: {why}`, 0)
		end
		-- The basic sandbox puts protected files back only once a command has ended.
		local confirm = { "confirm", folder, merged, work.tree }
		local confirmed, missing = pcall(git, ctx, confirm, table.concat(work.changed, "\n"))
		if not confirmed then
			error(`failed: all was applied but these, which are still in {folder}:\n{missing}`, 0)
		end
	end)
end

--- Puts its commits on a new branch, and returns the name.
function worktrees.keep_commits(ctx: Context, name: string, commit: string): string
	local branch = `wrench-{name}-{string.sub(commit, 1, 7)}`
	git(ctx, { "keep_commits", "", branch, commit })
	return branch
end

return worktrees
