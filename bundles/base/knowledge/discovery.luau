--!strict
-- Finds the files, and the paths to watch for more.

local path = require("@wrench/path")

local MAX_FOLDERS = 32
local MAX_FILES = 100

type Warn = (problem: string) -> ()

export type Found = {
	--- The most general first.
	instructions: { string },
	--- The most specific first, as the first of a name wins.
	skills: { string },
	templates: { string },
	watched: { string },
}

local discovery = {}

--- From the repository's root down to the workspace; outside a repository, the workspace alone.
local function project_folders(ctx: Context): { string }
	local folders = { ctx.paths.workspace }
	while #folders <= MAX_FOLDERS do
		local ok, git = pcall(ctx.fs.stat, path.join(folders[1], ".git"))
		if ok and git then
			return folders
		elseif folders[1] == "/" then
			break
		end
		table.insert(folders, 1, path.dirname(folders[1]))
	end
	return { ctx.paths.workspace }
end

function discovery.find(ctx: Context, warn: Warn): Found
	local found: Found = { instructions = {}, skills = {}, templates = {}, watched = {} }
	local workspace = ctx.paths.workspace
	local wrench_home = ctx.paths.wrench_home

	local function watch(target: string): Stat?
		local ok, stat = pcall(ctx.fs.stat, target)
		if not ok then
			warn(`{target} is skipped: {stat}`)
			-- What may not be read cannot be watched, but its folder shows when a link is mended.
			if pcall(ctx.fs.stat, path.dirname(target)) then
				table.insert(found.watched, path.dirname(target))
			end
			return nil
		end
		table.insert(found.watched, target)
		return stat
	end

	local function entries(folder: string): { Stat & { name: string } }
		local stat = watch(folder)
		if not stat or stat.kind ~= "dir" then
			return {}
		end
		local ok, listed = pcall(ctx.fs.list, folder)
		if not ok then
			warn(`{folder} is skipped: {listed}`)
		end
		return if ok then listed else {}
	end

	local function has_room(files: { string }, noun: string): boolean
		if #files >= MAX_FILES then
			warn(`Only the first {MAX_FILES} {noun} are loaded; remove some.`)
		end
		return #files < MAX_FILES
	end

	for _, folder in { wrench_home, table.unpack(project_folders(ctx)) } do
		for _, name in { "AGENTS.md", "CLAUDE.md" } do
			local file = path.join(folder, name)
			local stat = watch(file)
			if stat and stat.size > 0 then
				table.insert(found.instructions, file)
				break
			end
		end
	end

	-- A worktree lacks the project's folder if git ignores that.
	local roots = { `{ctx.paths.origin or workspace}/.wrench`, `{workspace}/.agents`, wrench_home }
	for _, root in roots do
		for _, entry in entries(`{root}/prompts`) do
			local file = `{root}/prompts/{entry.name}`
			if path.extension(file) == "md" and has_room(found.templates, "prompt templates") then
				table.insert(found.templates, file)
			end
		end
	end

	table.insert(roots, `{ctx.paths.home}/.agents`)
	local folders: { string } = {}
	for _, root in roots do
		for _, entry in entries(`{root}/skills`) do
			local file = `{root}/skills/{entry.name}/SKILL.md`
			if entry.kind == "dir" and has_room(folders, "skills") then
				table.insert(folders, entry.name)
				if watch(file) then
					table.insert(found.skills, file)
				end
			end
		end
	end
	return found
end

return discovery
