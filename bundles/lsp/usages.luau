--!strict
-- Guesses from text alone which files have to do with a name, in any of the usual languages.

local path = require("@wrench/path")
local regex = require("@wrench/regex")

local MAX_MATCHES = 500
local MAX_NAMES = 20
local KEYWORD = [[\b(?:class|def|enum|fn|func|function|interface|struct|trait|type|export\s+const)\s+]]
--- A declaration's name, and the rest of its signature.
local HEADER = KEYWORD .. [[(\w+)[^\n(]*(?:\([^)]*\)[^\n]*)?]]

local usages = {}

--- The absolute paths of the files under `root` with a line that matches.
local function files_matching(ctx: Context, pattern: string, root: string, extensions: { string }): { string }
	local options: SearchOptions = { path = root, glob = `*.\{{table.concat(extensions, ",")}}`, limit = MAX_MATCHES }
	local base = ctx.fs.resolve(".")
	local files: { string } = {}
	for _, match in (ctx.fs.grep(pattern, options)) do
		local file = path.join(base, match.path)
		if not table.find(files, file) then
			table.insert(files, file)
		end
	end
	return files
end

function usages.declaring(ctx: Context, name: string, root: string, extensions: { string }): { string }
	return files_matching(ctx, `{KEYWORD}{regex.escape(name)}\\b`, root, extensions)
end

function usages.mentioning(ctx: Context, names: { string }, root: string, extensions: { string }): { string }
	local escaped: { string } = {}
	for index, name in names do
		escaped[index] = regex.escape(name)
	end
	return files_matching(ctx, `\\b({table.concat(escaped, "|")})\\b`, root, extensions)
end

--- The names whose declarations a change has removed, or given another signature.
function usages.changed_names(before: string, after: string): { string }
	local kept: { [string]: boolean } = {}
	for _, header in regex.find_all(HEADER, after) do
		kept[header.text] = true
	end
	local names: { string } = {}
	for _, header in regex.find_all(HEADER, before) do
		if not kept[header.text] and #names < MAX_NAMES then
			table.insert(names, header.groups[1])
		end
	end
	return names
end

return usages
