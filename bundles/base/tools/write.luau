--!strict

local changes = require("./changes")
local diff = require("@wrench/diff")
local files = require("./files")

type Args = { path: string, content: string }

--- read hides these, so the model cannot know that it drops them.
local function losses(old: string, new: string): string
	local notes = if utf8.len(old) then "" else " It was not UTF-8, and now is."
	if files.is_binary(old) then
		return notes
	end
	if
		string.find(old, "\r\n", 1, true)
		and string.find(new, "\n", 1, true)
		and not string.find(new, "\r", 1, true)
	then
		notes ..= " It had CRLF line endings, and now has LF."
	end
	if string.sub(old, 1, 3) == files.BOM and string.sub(new, 1, 3) ~= files.BOM then
		notes ..= " It no longer starts with a BOM."
	end
	return notes
end

--- Returns what the file held, or "" if that is too large.
local function overwrite(ctx: Context, agent: Agent, args: Args, path: string, stat: Stat): string
	files.expect_file(args.path, stat)
	if stat.size > files.MAX_WHOLE then
		changes.expect_seen(ctx, agent, args.path, path, files.stamp(stat))
		ctx.fs.write(path, args.content, { if_hash = ctx.fs.hash(path) })
		return ""
	end
	local old, version = changes.read(ctx, agent, args.path, path)
	if string.find(args.content, "\u{FFFD}", 1, true) and not utf8.len(old) then
		local cure = "use edit, or convert it with bash (file, iconv)"
		error(`invalid: {args.path} is not UTF-8, and \u{FFFD} would replace the bytes that it stands for; {cure}`, 0)
	end
	ctx.fs.write(path, args.content, { if_hash = version })
	return old
end

local function write(ctx: Context, agent: Agent, args: Args): (string, any)
	if #args.content > files.MAX_WHOLE then
		error(`limit: write takes at most {files.MAX_WHOLE} bytes; make a larger file with bash`, 0)
	end
	local path = ctx.fs.resolve(args.path)
	local stat = ctx.fs.stat(path)
	local old = ""
	if stat then
		old = overwrite(ctx, agent, args, path, stat)
	else
		ctx.fs.write(path, args.content, { mode = "create" })
	end

	local verb = if stat then "Replaced" else "Created"
	local data = changes.record(ctx, agent, path, if files.is_binary(old) then "" else old, args.content)
	data.summary = `{string.lower(verb)}, {data.summary}`
	return `{verb} {args.path} ({files.count(#args.content, "byte")}).{losses(old, args.content)}`, data
end

local plugin: Plugin = {
	name = "tool-write",
	description = "The write tool.",
	inject = { "tools", "fs", "file_versions" },
	permissions = { read = "session", write = "session" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "write",
			description = "Create a file and its folders, or replace it whole. To change a part, use edit.",
			parameters = {
				type = "object",
				properties = { path = { type = "string" }, content = { type = "string" } },
				required = { "path", "content" },
				additionalProperties = false,
			},
			touches = function(args: any): Touches?
				return { writes = { args.path } }
			end,
			diff = function(args: any): string?
				return diff.unified(if ctx.fs.stat(args.path) then ctx.fs.read(args.path) else "", args.content)
			end,
			meta = { kind = "edit" },
			run = function(args: Args, call: Call)
				return write(ctx, call.agent, args)
			end,
		})
	end,
}

return plugin
