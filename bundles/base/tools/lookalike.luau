--!strict
-- A model cannot see, or type, some differences between names: U+202F for a space, NFD for NFC, ’ for '.

local path = require("@wrench/path")
local quotes = require("./quotes")
local text = require("@wrench/text")

local function appearance(name: string): string
	return quotes.plain(text.fold(name))
end

local function twin_in(fs: Fs, folder: string, name: string): string?
	local wanted = appearance(name)
	local twins: { string } = {}
	for _, entry in fs.list(folder) do
		-- A difference in case is plain to see, so it may be meant.
		if utf8.len(entry.name) and appearance(entry.name) == wanted and text.lower(entry.name) ~= text.lower(name) then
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
