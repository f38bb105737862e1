--!strict

local files = require("./files")
local hash = require("@wrench/hash")
local image = require("../lib/image")
local list_folder = require("./folder")
local lookalike = require("./lookalike")
local notebook = require("./notebook")
local read_page = require("./page")
local text = require("@wrench/text")

local CHUNK = files.CHUNK
local DEFAULT_LINES = 2000

type Args = { path: string, offset: number?, limit: number? }

--- The whole text, and the version of the file.
local function open_utf16(fs: Fs, name: string, path: string): (string, string)
	local content = fs.read(path, { length = files.MAX_WHOLE + 1 })
	if #content > files.MAX_WHOLE then
		error(`limit: {name} is UTF-16, and larger than {files.MAX_WHOLE} bytes; convert it with bash (iconv)`, 0)
	end
	local ok, decoded = pcall(text.decode, content, nil)
	if not ok or files.is_binary(decoded) then
		error(`invalid: {name} starts like UTF-16, but is not; inspect it with bash (file, xxd, iconv)`, 0)
	end
	return decoded, hash.sha256(content)
end

--- The first chunk, and the version of the whole file. A small file costs no further host call.
local function open(fs: Fs, name: string, path: string, chunk: string): (string, string)
	if files.is_utf16(chunk) then
		return open_utf16(fs, name, path)
	elseif files.is_binary(chunk) then
		error(`invalid: {name} is binary, or UTF-16 with no BOM; inspect it with bash (file, xxd, iconv)`, 0)
	elseif #chunk < CHUNK then
		return chunk, hash.sha256(chunk)
	end
	local stat = fs.stat(path) :: Stat
	local version = if stat.size > files.MAX_WHOLE then files.stamp(stat) else fs.hash(path)
	-- Read again, so that no line shown is older than the version noted.
	return fs.read(path, { length = CHUNK }), version
end

--- The cells, and the version of the file. Nil for any other file.
local function open_notebook(fs: Fs, path: string): (string?, string)
	if not string.find(path, "%.ipynb$") or (fs.stat(path) :: Stat).size > files.MAX_WHOLE then
		return nil, ""
	end
	local content = fs.read(path)
	return notebook.cells(content), hash.sha256(content)
end

local function read(ctx: Context, call: Call, args: Args): (string, any)
	local path = ctx.fs.resolve(args.path)
	local first = math.max(args.offset or 1, 1)
	local limit = args.limit or DEFAULT_LINES
	local ok, start = pcall(function()
		return ctx.fs.read(path, { length = CHUNK })
	end)
	if not ok then
		local stat = ctx.fs.stat(path)
		if stat and stat.kind == "dir" then
			local listing, summary = list_folder(ctx.fs, args.path, path, first, limit)
			return listing, { summary = summary, path = path }
		end
		files.expect_file(args.path, stat)
		error(start, 0)
	end

	local cells, notebook_version = open_notebook(ctx.fs, path)
	if cells then
		local page, summary = read_page(ctx, args.path, nil, cells, first, limit)
		ctx.file_versions.note(call.agent, path, notebook_version)
		return `{page}\n{notebook.NOTE}`, { summary = `notebook, {summary}`, path = path, hash = notebook_version }
	end

	local media_type = image.media_type(start)
	if media_type then
		call.add_image(image.load(ctx.fs, path, media_type))
		return "[the image is attached]", { summary = media_type, path = path, media_type = media_type }
	end
	local chunk, version = open(ctx.fs, args.path, path, start)
	local rest = if files.is_utf16(start) then nil else path
	local output, summary = read_page(ctx, args.path, rest, chunk, first, limit)
	if not utf8.len(output) then
		output ..= `\n[{args.path} is not UTF-8, so some bytes show as \u{FFFD}; bash can convert it (file, iconv)]`
	end
	ctx.file_versions.note(call.agent, path, version)
	return output, { summary = summary, path = path, hash = version }
end

local plugin: Plugin = {
	name = "tool-read",
	description = "The read tool.",
	inject = { "tools", "fs", "file_versions" },
	permissions = { read = "session" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "read",
			description = `Read a folder, an image, or text {DEFAULT_LINES} lines at a time. Lines start with "NUMBER|".`,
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
			prepare = function(args: any): (any, string?)
				local twin, note = lookalike(ctx.fs, args.path)
				args.path = twin
				return twin and args, note
			end,
			read_only = true,
			touches = function(args: any): Touches?
				return { reads = { args.path } }
			end,
			meta = { kind = "read" },
			run = function(args: Args, call: Call)
				return read(ctx, call, args)
			end,
		})
	end,
}

return plugin
