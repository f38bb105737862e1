--!strict
-- A page of a folder's entries.

local files = require("./files")

local MAX_ENTRIES = 500

--- The page and its summary. `name` is the model's word for `path`.
local function list_folder(fs: Fs, name: string, path: string, first: number, limit: number): (string, string)
	local entries = fs.list(path)
	local summary = `folder, {files.count(#entries, "item")}`
	if #entries == 0 then
		return "[the folder is empty]", summary
	elseif first > #entries then
		error(`invalid: offset {first} is past the end of {name}, which has {files.count(#entries, "item")}`, 0)
	end
	local last = math.min(first + math.min(limit, MAX_ENTRIES) - 1, #entries)
	local lines: { string } = {}
	for index = first, last do
		local entry = entries[index]
		table.insert(lines, if entry.kind == "dir" then `{entry.name}/` else entry.name)
	end
	if last < #entries then
		table.insert(lines, `[{#entries - last} more: read on with offset {last + 1}]`)
	end
	return table.concat(lines, "\n"), summary
end

return list_folder
