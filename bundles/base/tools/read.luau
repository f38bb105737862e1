--!strict

local files = require("./files")
local hash = require("@wrench/hash")
local image = require("../lib/image")
local text = require("@wrench/text")

local CHUNK = 256 * 1024
local DEFAULT_LINES = 2000
local MAX_LINE = 2000
local MAX_OUTPUT = 50000

type Args = { path: string, offset: number?, limit: number? }

--- A place in a file, of which one chunk at a time is held. `read` is how many bytes have been read so far.
type Cursor = { ctx: Context, path: string, chunk: string, at: number, read: number }

--- Returns false at the end of the file.
local function next_chunk(cursor: Cursor): boolean
	if #cursor.chunk < CHUNK then
		cursor.at = #cursor.chunk + 1
		return false
	end
	-- Far into a huge file, counting lines takes seconds; let the rest of Wrench run meanwhile.
	cursor.ctx.sleep(0)
	cursor.chunk, cursor.at = cursor.ctx.fs.read(cursor.path, { offset = cursor.read, length = CHUNK }), 1
	cursor.read += #cursor.chunk
	return true
end

--- Returns how many lines it passed, which is fewer than `count` if the file ends first.
local function skip_lines(cursor: Cursor, count: number): number
	local skipped, in_line = 0, false
	while skipped < count do
		local newline = string.find(cursor.chunk, "\n", cursor.at, true)
		if newline then
			cursor.at, skipped, in_line = newline + 1, skipped + 1, false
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
	local kept, length = "", 0
	repeat
		local chunk, at = cursor.chunk, cursor.at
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
		line, length = string.sub(line, 1, -2), length - 1
	end
	return if length > MAX_LINE then `{text.head(line, MAX_LINE)}[cut: the line has {length} bytes]` else line
end

local function page(cursor: Cursor, args: Args): (string, string)
	local first, limit = math.max(args.offset or 1, 1), args.limit or DEFAULT_LINES
	local lines: { string } = {}
	local number, bytes = skip_lines(cursor, first - 1), 0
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
		error(`invalid: offset {first} is past the end of {args.path}, which has {files.count(number, "line")}`, 0)
	end
	return table.concat(lines, "\n"), if first == 1 then files.count(number, "line") else `lines {first}-{number}`
end

local function first_chunk(fs: Fs, name: string, path: string): string
	local ok, chunk = pcall(function()
		return fs.read(path, { length = CHUNK })
	end)
	if not ok then
		files.expect_file(name, fs.stat(path))
		error(chunk, 0)
	end
	return chunk
end

--- The first chunk, and the version of the whole file. A small file costs no further host call.
local function open(fs: Fs, name: string, path: string, chunk: string): (string, string)
	if files.is_binary(chunk) then
		error(`invalid: {name} is binary or UTF-16, not UTF-8 text; inspect it with bash (file, xxd, iconv)`, 0)
	elseif #chunk < CHUNK then
		return chunk, hash.sha256(chunk)
	end
	local stat = fs.stat(path) :: Stat
	local version = if stat.size > files.MAX_WHOLE then files.stamp(stat) else fs.hash(path)
	-- Read again, so that no line shown is older than the version noted.
	return fs.read(path, { length = CHUNK }), version
end

local plugin: Plugin = {
	name = "tool-read",
	description = "The read tool.",
	inject = { "tools", "fs", "file_versions" },
	permissions = { read = "session" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "read",
			description = `Read an image, or text {DEFAULT_LINES} lines at a time. Each line is prefixed with "NUMBER|".`,
			parameters = {
				type = "object",
				properties = {
					path = { type = "string" },
					offset = { type = "integer", minimum = 0, description = "First line, from 1" },
					limit = { type = "integer", minimum = 1, description = "Number of lines" },
				},
				required = { "path" },
				additionalProperties = false,
			},
			read_only = true,
			meta = { kind = "read" },
			run = function(args: Args, call: Call)
				local path = ctx.fs.resolve(args.path)
				local start = first_chunk(ctx.fs, args.path, path)
				local media_type = image.media_type(start)
				if media_type then
					call.add_image(image.load(ctx.fs, path, media_type))
					return "[the image is attached]", { summary = media_type, path = path, media_type = media_type }
				end
				local chunk, version = open(ctx.fs, args.path, path, start)
				local at = if string.sub(chunk, 1, 3) == files.BOM then 4 else 1
				local output, summary = page({ ctx = ctx, path = path, chunk = chunk, at = at, read = #chunk }, args)
				ctx.file_versions.note(call.agent.id, path, version)
				return output, { summary = summary, path = path, hash = version }
			end,
		})
	end,
}

return plugin
