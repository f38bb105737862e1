--!strict
-- The kinds of test that checks are made of. A probe returns whether it holds, and the evidence.

local folders = require("../lib/folder")
local regex = require("@wrench/regex")
local storage = require("../features/storage")
local text = require("@wrench/text")

export type Repository = {
	fs: Fs,
	folder: folders.Folder,
	feature_log: storage.FeatureLog?,
	--- Why there is no `feature_log`.
	log_error: string?,
}

export type Probe = (repository: Repository) -> (boolean, string)

local function absent(names: { string }): string
	return if #names > 4 then `no {table.concat(names, ", ", 1, 3)} or the like` else `no {table.concat(names, " or ")}`
end

local function exists(names: { string }): Probe
	return function(repository: Repository): (boolean, string)
		local found = repository.folder.find(names)
		return found ~= nil, if found then `found {found}` else absent(names)
	end
end

--- In a folder directly below the root.
local function exists_in_subproject(names: { string }): Probe
	return function(repository: Repository): (boolean, string)
		for _, name in repository.folder.subprojects() do
			local below = folders.open(repository.fs, `{repository.folder.root}/{name}`).find(names)
			if below then
				return true, `found {name}/{below}`
			end
		end
		return false, absent(names)
	end
end

local function has_content(names: { string }): Probe
	return function(repository: Repository): (boolean, string)
		local file = repository.folder.read(names)
		if not file then
			return false, absent(names)
		end
		local filled = text.trim(file.text) ~= ""
		return filled, if filled then `found {file.name}` else `{file.name} is empty`
	end
end

--- Looks in each of the files, since one entry file often just points to the other.
local function says(names: { string }, pattern: string, within: number?): Probe
	-- To Unicode, Chinese characters are letters, so there would be no boundary in "运行npm test".
	local expression = `(?im){(string.gsub(pattern, "\\b", "(?-u:\\b)"))}`
	return function(repository: Repository): (boolean, string)
		local searched: { string } = {}
		for _, name in names do
			local file = repository.folder.read({ name })
			if not file then
				continue
			end
			local lines = text.lines(file.text)
			local body = table.concat(lines, "\n", 1, math.min(#lines, within or #lines))
			local match = regex.find(expression, body)
			if match then
				local _, breaks = string.gsub(string.sub(body, 1, match.start - 1), "\n", "")
				return true, `{file.name}:{breaks + 1}: {text.head(text.trim(lines[breaks + 1]), 80)}`
			end
			table.insert(searched, file.name)
		end
		return false, if #searched > 0 then `not found in {table.concat(searched, " or ")}` else absent(names)
	end
end

local function either(first: Probe, second: Probe): Probe
	return function(repository: Repository): (boolean, string)
		local holds, evidence = first(repository)
		if holds then
			return true, evidence
		end
		local also, other = second(repository)
		return also, if also then other else evidence
	end
end

return {
	absent = absent,
	exists = exists,
	exists_in_subproject = exists_in_subproject,
	has_content = has_content,
	says = says,
	either = either,
}
