--!strict

local files = require("./files")
local hash = require("@wrench/hash")
local text = require("@wrench/text")

local CHUNK = 256 * 1024
local DEFAULT_LINES = 2000
local MAX_LINE = 2000
local MAX_OUTPUT = 50000

type Args = { path: string, offset: number?, limit: number? }

--- Gives each line's first bytes and its full length, holding one chunk at a time however long a line is.
local function line_reader(fs: Fs, path: string, first_chunk: string): () -> (string?, number)
	local chunk, position = first_chunk, #first_chunk
	local at = if string.sub(chunk, 1, 3) == files.BOM then 4 else 1
	return function(): (string?, number)
		local kept, length = "", 0
		while true do
			local newline = string.find(chunk, "\n", at, true)
			local stop = newline or #chunk + 1
			if length <= MAX_LINE then
				kept ..= string.sub(chunk, at, math.min(stop - 1, at + MAX_LINE))
			end
			length += stop - at
			if newline then
				at = newline + 1
				return kept, length
			elseif #chunk < CHUNK then
				at = stop
				return if length > 0 then kept else nil, length
			end
			chunk, at = fs.read(path, { offset = position, length = CHUNK }), 1
			position += #chunk
		end
	end
end

local function displayed(line: string, length: number): string
	if #line == length and string.byte(line, -1) == 13 then
		line, length = string.sub(line, 1, -2), length - 1
	end
	return if length > MAX_LINE then `{text.head(line, MAX_LINE)}[cut: the line has {length} bytes]` else line
end

local function page(next_line: () -> (string?, number), args: Args): (string, string)
	local first, limit = math.max(args.offset or 1, 1), args.limit or DEFAULT_LINES
	local lines: { string } = {}
	local number, bytes = 0, 0
	while true do
		local line, length = next_line()
		if not line then
			break
		elseif #lines >= limit or bytes >= MAX_OUTPUT then
			table.insert(lines, `[more follows: read on with offset {number + 1}]`)
			return table.concat(lines, "\n"), `lines {first}-{number}`
		end
		number += 1
		if number >= first then
			-- A tab after the number would be taken for indentation.
			local numbered = `{number}|{displayed(line, length)}`
			table.insert(lines, numbered)
			bytes += #numbered + 1
		end
	end

	if number == 0 then
		return "[the file is empty]", "empty"
	elseif #lines == 0 then
		error(`invalid: offset {first} is past the end of {args.path}, which has {files.count(number, "line")}`, 0)
	end
	return table.concat(lines, "\n"), if first == 1 then files.count(number, "line") else `lines {first}-{number}`
end

--- The first chunk, and the version of the whole file. A small file costs one host call.
local function open(fs: Fs, name: string, path: string): (string, string)
	local ok, chunk = pcall(function()
		return fs.read(path, { length = CHUNK })
	end)
	if not ok then
		files.expect_file(name, fs.stat(path))
		error(chunk, 0)
	elseif files.is_binary(chunk) then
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
			description = `Read a text file, {DEFAULT_LINES} lines at a time. Each line is prefixed with "NUMBER|".`,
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
			run = function(args: Args, call: Call)
				local path = ctx.fs.resolve(args.path)
				local chunk, version = open(ctx.fs, args.path, path)
				local output, summary = page(line_reader(ctx.fs, path, chunk), args)
				ctx.file_versions.note(call.agent.id, path, version)
				return output, { summary = summary, path = path, hash = version }
			end,
		})
	end,
}

return plugin
