--!strict
-- In `app/[id]/**` the brackets are part of a name, and in `*.[ch]` they are a class. Only the files can tell.

local function literal(pattern: string): string
	return (string.gsub(pattern, "[%[%]]", "\\%0"))
end

--- The glob with its brackets escaped, where that names a file or folder. Otherwise the glob as it is.
local function settle_brackets(fs: Fs, glob: string, path: string?, ignored: boolean?): string
	if not string.find(glob, "[", 1, true) or string.find(glob, "\\", 1, true) then
		return glob
	end
	local folders = string.match(glob, "^.*/") or ""
	local name = string.sub(glob, #folders + 1)
	local readings = { literal(glob) }
	if literal(folders) ~= folders and literal(name) ~= name then
		table.insert(readings, literal(folders) .. name)
	end
	for _, reading in readings do
		for _, are_folders in { false, true } do
			local found = fs.glob(reading, { path = path, ignored = ignored, folders = are_folders, limit = 1 })
			if #found > 0 then
				return reading
			end
		end
	end
	return glob
end

return settle_brackets
