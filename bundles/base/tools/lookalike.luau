--!strict
-- A model cannot see, or type, some differences between names: U+202F for a space, NFD for NFC, ’ for '.

local path = require("@wrench/path")
local quotes = require("./quotes")
local text = require("@wrench/text")

local function folded(name: string): string
	return quotes.plain(text.fold(name))
end

--- Folding also hides what is plain to see, such as case or ² for 2. A `/`, which no name has, keeps those apart.
local function marked(character: string): string
	local lower = text.lower(character)
	local plain = text.fold(character)
	if plain ~= lower and plain ~= " " then
		return `/{utf8.codepoint(character)}/`
	end
	return if lower ~= character then `/{character}` else character
end

local function appearance(name: string): string
	return folded((string.gsub(name, utf8.charpattern, marked)))
end

local function twin_in(fs: Fs, folder: string, name: string): string?
	local wanted = folded(name)
	local twins: { string } = {}
	for _, entry in fs.list(folder) do
		-- The cheap test comes first, since a folder may be large.
		local is_near = entry.name ~= name and utf8.len(entry.name) and folded(entry.name) == wanted
		if is_near and appearance(entry.name) == appearance(name) then
			table.insert(twins, entry.name)
		end
	end
	return if #twins == 1 then twins[1] else nil
end

--- `path.join` would take `link/..` for the folder that holds the link.
local function inside(folder: string, name: string): string
	return if folder == "." then name elseif folder == "/" then `/{name}` else `{folder}/{name}`
end

local function existing(fs: Fs, given: string): string?
	if fs.stat(given) then
		return given
	end
	local parent = path.dirname(given)
	local folder = if parent == given then nil else existing(fs, parent)
	if not folder then
		return nil
	end
	local name = path.basename(given)
	local found = if fs.stat(inside(folder, name)) then name else twin_in(fs, folder, name)
	return found and inside(folder, found)
end

--- If nothing is at `given`, and just one path looks like it: that path, and a note for the model.
local function lookalike(fs: Fs, given: any): (string?, string?)
	if type(given) ~= "string" then
		return nil, nil
	end
	-- A path that cannot be looked at is reported by the tool itself, after the gate.
	local ok, found = pcall(existing, fs, given)
	if not ok or not found or found == given then
		return nil, nil
	end
	return found, `[no path is spelled so; this is {found}, which only looks the same]`
end

return lookalike
