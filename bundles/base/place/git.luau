--!strict
-- What git knows of a folder. The repository may be hostile, and its settings can name programs: none of them is run.

local path = require("@wrench/path")

local MAX_CONFIG = 100000
local MAX_OUTPUT = 64000

--- `folder` is the `.git` folder, which for a worktree or submodule lies elsewhere.
export type Repository = { root: string, folder: string }
--- `commit` is set where no branch is checked out.
export type Head = { branch: string?, commit: string? }
--- `code` is git's two letters, and `file` is absolute.
export type Change = { code: string, file: string }
export type Status = { changes: { Change }, is_cut: boolean }

--- A partial clone fetches what it lacks, through a program of its choosing.
local OFFLINE = { GIT_NO_LAZY_FETCH = "1", GIT_ALLOW_PROTOCOL = "none" }

local git = {}

local function read(ctx: Context, file: string, bytes: number): string?
	local ok, content = pcall(function(): string
		return ctx.fs.read(file, { length = bytes })
	end)
	return if ok then content else nil
end

function git.find(ctx: Context, start: string): Repository?
	local root = start
	while true do
		local entry = path.join(root, ".git")
		local ok, stat = pcall(ctx.fs.stat, entry)
		if ok and stat and stat.kind == "dir" then
			return { root = root, folder = entry }
		elseif ok and stat then
			local target = string.match(read(ctx, entry, 4096) or "", "^gitdir: ([^\r\n]+)")
			return if target then { root = root, folder = path.join(root, target) } else nil
		elseif root == "/" then
			return nil
		end
		root = path.dirname(root)
	end
end

--- Read from the file, so that it is known where git is absent, slow or cannot be confined.
function git.head(ctx: Context, repository: Repository): Head
	local head = read(ctx, `{repository.folder}/HEAD`, 300) or ""
	local branch = string.match(head, "^ref: refs/heads/([^\r\n]+)")
	-- With reftable storage, the file holds this placeholder.
	if branch == ".invalid" then
		return {}
	end
	return { branch = branch, commit = string.match(head, "^(%x+)%s*$") }
end

local function run(ctx: Context, repository: Repository, words: { string }): Exit
	local command = { "git", "--no-optional-locks", "--literal-pathspecs" }
	table.insert(command, `--git-dir={repository.folder}`)
	table.insert(command, `--work-tree={repository.root}`)
	table.move(words, 1, #words, #command + 1, command)
	return ctx.exec.run(command, { cwd = repository.root, env = OFFLINE, max_bytes = MAX_OUTPUT })
end

--- False only where one plain file holds all of the repository's settings. That spares most sessions a process.
local function may_define_filters(ctx: Context, repository: Repository): boolean
	local config = string.lower(read(ctx, `{repository.folder}/config`, MAX_CONFIG) or "")
	if config == "" or #config == MAX_CONFIG or ctx.fs.stat(`{repository.folder}/commondir`) then
		return true
	end
	return (string.find(config, "filter") or string.find(config, "include") or string.find(config, "worktreeconfig"))
		~= nil
end

--- `git status` passes changed files through these. nil if they cannot all be switched off.
local function filters(ctx: Context, repository: Repository): { string }?
	-- Usually the user's own, but it runs the extensions that a repository names.
	local names = { "lfs" }
	if not may_define_filters(ctx, repository) then
		return names
	end
	local exit = run(ctx, repository, { "config", "-z", "--name-only", "--get-regexp", "^filter\\." })
	local is_listed = (exit.code == 0 or exit.code == 1) and exit.omitted == 0
	-- `-c` would split a name at its "=", and a name that is not ASCII may not come through unchanged.
	if not is_listed or string.find(exit.stdout, "[=\128-\255]") then
		return nil
	end
	for _, key in string.split(exit.stdout, "\0") do
		local name = string.match(key, "^filter%.(.*)%.[^.]*$")
		if name and not table.find(names, name) then
			table.insert(names, name)
		end
	end
	return names
end

--- The changes at or below `folder`. nil if git cannot tell.
function git.status(ctx: Context, repository: Repository, folder: string): Status?
	-- Where commands cannot be confined, running one would ask the user.
	local names = ctx.app.confined() and filters(ctx, repository)
	if not names then
		return nil
	end
	local words = { "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null" }
	for _, name in names do
		for _, setting in { "clean=", "process=", "required=false" } do
			table.insert(words, "-c")
			table.insert(words, `filter.{name}.{setting}`)
		end
	end
	for _, word in
		{ "status", "--porcelain", "-z", "-unormal", "--no-renames", "--ignore-submodules=all", "--", folder }
	do
		table.insert(words, word)
	end
	local exit = run(ctx, repository, words)
	if exit.code ~= 0 then
		return nil
	end

	local is_cut = exit.omitted > 0
	local output = if is_cut then string.sub(exit.stdout, 1, MAX_OUTPUT // 4) else exit.stdout
	local changes: { Change } = {}
	for code, name in string.gmatch(output, "(..) (%Z+)%z") do
		table.insert(changes, { code = code, file = `{repository.root}/{name}` })
	end
	return { changes = changes, is_cut = is_cut }
end

return git
