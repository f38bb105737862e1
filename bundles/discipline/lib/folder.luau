--!strict
-- A repository's files, found whatever the case of their names.

local path = require("@wrench/path")
local text = require("@wrench/text")

local MAX_BYTES = 1000000
local NOT_SUBPROJECTS = string.split("node_modules vendor third_party target build dist docs examples fixtures", " ")

-- The method's artifacts, each with the other names that it may have.
local ARTIFACTS: { [string]: { string } } = {
	entry = { "AGENTS.md", "CLAUDE.md" },
	progress = { "PROGRESS.md", "claude-progress.md" },
	handoff = { "session-handoff.md" },
	registry = { "naming-registry.md" },
	checklist = { "clean-state-checklist.md", "clean-state-check.md", "clean-state-check" },
	rubric = { "evaluator-rubric.md" },
	gate = { "scripts/check.sh" },
}

--- For a tool that opens a folder.
local PARAMETERS: Schema = {
	type = "object",
	properties = { path = { type = "string", description = "Default: the workspace" } },
	additionalProperties = false,
}

export type File = { name: string, size: number, text: string }

export type Folder = {
	root: string,
	--- The first of these files or folders that exists, as it is spelled on disk.
	find: (names: { string }) -> string?,
	--- The first of these files that exists. Its text has LF endings and no BOM.
	read: (names: { string }) -> File?,
	--- The folders directly in it that may hold a part of the project, as backend/ and frontend/ do.
	subprojects: () -> { string },
}

local function name_on_disk(fs: Fs, folder: string, wanted: string): string?
	local stat = fs.stat(folder)
	if not stat or stat.kind ~= "dir" then
		return nil
	end
	local found: string? = nil
	for _, entry in fs.list(folder) do
		if entry.name == wanted or (not found and string.lower(entry.name) == string.lower(wanted)) then
			found = entry.name
		end
	end
	return found
end

local function locate(fs: Fs, root: string, name: string): string?
	local parts: { string } = {}
	for _, wanted in string.split(name, "/") do
		local part = name_on_disk(fs, path.join(root, table.unpack(parts)), wanted)
		if not part then
			return nil
		end
		table.insert(parts, part)
	end
	return table.concat(parts, "/")
end

local function open(fs: Fs, given: string?): Folder
	local root = fs.resolve(given or ".")
	local about = fs.stat(root)
	if not about or about.kind ~= "dir" then
		error(`{if about then "invalid" else "not_found"}: {root} is not a folder; give a repository's root`, 0)
	end

	local function find(names: { string }): string?
		for _, name in names do
			local found = locate(fs, root, name)
			if found then
				return found
			end
		end
		return nil
	end

	local function read(names: { string }): File?
		for _, name in names do
			local found = locate(fs, root, name)
			local stat = if found then fs.stat(path.join(root, found)) else nil
			if found and stat and stat.kind == "file" then
				local content = text.clean(fs.read(path.join(root, found), { length = MAX_BYTES }))
				return { name = found, size = stat.size, text = table.concat(text.lines(content), "\n") }
			end
		end
		return nil
	end

	local function subprojects(): { string }
		local names: { string } = {}
		for _, entry in fs.list(root) do
			local is_plain = entry.kind == "dir" and not entry.link and string.sub(entry.name, 1, 1) ~= "."
			if is_plain and not table.find(NOT_SUBPROJECTS, entry.name) then
				table.insert(names, entry.name)
			end
		end
		return names
	end

	return { root = root, find = find, read = read, subprojects = subprojects }
end

return { ARTIFACTS = ARTIFACTS, PARAMETERS = PARAMETERS, open = open }
