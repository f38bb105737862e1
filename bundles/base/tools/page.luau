--!strict
-- A page of numbered lines, from a file of any size.

local files = require("./files")
local text = require("@wrench/text")

local CHUNK = files.CHUNK
local MAX_LINE = 2000
local MAX_OUTPUT = 50000

--- A place in a file, of which one chunk at a time is held. `read` is how many bytes have been read so far.
type Cursor = { ctx: Context, path: string?, chunk: string, at: number, read: number }

--- Returns false at the end of the file.
local function next_chunk(cursor: Cursor): boolean
	local path = cursor.path
	if not path or #cursor.chunk < CHUNK then
		cursor.at = #cursor.chunk + 1
		return false
	end
	-- Far into a huge file, counting lines takes seconds; let the rest of Wrench run meanwhile.
	cursor.ctx.sleep(0)
	cursor.chunk = cursor.ctx.fs.read(path, { offset = cursor.read, length = CHUNK })
	cursor.at = 1
	cursor.read += #cursor.chunk
	return true
end

--- Returns how many lines it passed, which is fewer than `count` if the file ends first.
local function skip_lines(cursor: Cursor, count: number): number
	local skipped = 0
	local in_line = false
	while skipped < count do
		local newline = string.find(cursor.chunk, "\n", cursor.at, true)
		if newline then
			cursor.at = newline + 1
			skipped = skipped + 1
			in_line = false
		else
			in_line = in_line or cursor.at <= #cursor.chunk
			if not next_chunk(cursor) then
				return if in_line then skipped + 1 else skipped
			end
		end
	end
	return skipped
end

--- A line's first bytes and its full length; nil at the end of the file.
local function next_line(cursor: Cursor): (string?, number)
	local kept = ""
	local length = 0
	repeat
		local chunk = cursor.chunk
		local at = cursor.at
		local newline = string.find(chunk, "\n", at, true)
		local stop = newline or #chunk + 1
		if length <= MAX_LINE then
			kept ..= string.sub(chunk, at, math.min(stop - 1, at + MAX_LINE))
		end
		length += stop - at
		if newline then
			cursor.at = newline + 1
			return kept, length
		end
	until not next_chunk(cursor)
	return if length > 0 then kept else nil, length
end

local function displayed(line: string, length: number): string
	if #line == length and string.byte(line, -1) == 13 then
		line = string.sub(line, 1, -2)
		length = length - 1
	end
	return if length > MAX_LINE then `{text.head(line, MAX_LINE)}[cut: the line has {length} bytes]` else line
end

--- The page and its summary. `chunk` is the file's first, and `name` the model's word for `path`.
--- With no `path`, `chunk` is the whole text.
local function read_page(
	ctx: Context,
	name: string,
	path: string?,
	chunk: string,
	first: number,
	limit: number
): (string, string)
	local at = if string.sub(chunk, 1, 3) == files.BOM then 4 else 1
	local cursor: Cursor = { ctx = ctx, path = path, chunk = chunk, at = at, read = #chunk }
	local lines: { string } = {}
	local number = skip_lines(cursor, first - 1)
	local bytes = 0
	while true do
		local line, length = next_line(cursor)
		if not line then
			break
		elseif #lines >= limit or bytes >= MAX_OUTPUT then
			table.insert(lines, `[more follows: read on with offset {number + 1}]`)
			return table.concat(lines, "\n"), `lines {first}-{number}`
		end
		number += 1
		-- A tab after the number would be taken for indentation.
		local numbered = `{number}|{displayed(line, length)}`
		table.insert(lines, numbered)
		bytes += #numbered + 1
	end

	if number == 0 then
		return "[the file is empty]", "empty"
	elseif #lines == 0 then
		error(`invalid: offset {first} is past the end of {name}, which has {files.count(number, "line")}`, 0)
	end
	return table.concat(lines, "\n"), if first == 1 then files.count(number, "line") else `lines {first}-{number}`
end

return read_page
