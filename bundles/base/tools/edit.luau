--!strict

local changes = require("./changes")
local diff = require("@wrench/diff")
local explain_no_match = require("./edit_hints")
local files = require("./files")
local spans = require("./spans")

local MAX_PLACES = 100000
local MAX_LISTED = 20

type Args = { path: string, old: string, new: string, all: boolean? }

local function line_list(content: string, starts: { number }): string
	local first = table.move(starts, 1, math.min(#starts, MAX_LISTED), 1, {})
	local numbers = spans.line_numbers(content, first)
	local noun = if #starts == 1 then "line" else "lines"
	return `{noun} {table.concat(numbers, ", ")}{if #starts > MAX_LISTED then " and more" else ""}`
end

--- Returns the new content, and where it changed.
local function edited(raw: string, args: Args): (string, string)
	local content = spans.with_lf(raw)
	local old = spans.with_lf(args.old)
	local starts = spans.find(content, old, if args.all then #old else 1, MAX_PLACES + 1)
	if #starts == 0 then
		error(`not_found: \`old\` is not in {args.path}. {explain_no_match(content, old)}`, 0)
	elseif #starts > 1 and not args.all then
		local hint = "Add surrounding text to make it unique, or set `all`."
		error(`invalid: \`old\` is in {args.path} more than once, at {line_list(content, starts)}. {hint}`, 0)
	elseif #starts > MAX_PLACES then
		error(`limit: edit changes at most {MAX_PLACES} places at once; use bash`, 0)
	end
	return spans.replace(raw, starts, old, args.new), line_list(content, starts)
end

--- `new` is UTF-8, which agrees with older encodings only in ASCII, and with UTF-16 not at all.
local function expect_same_encoding(content: string, args: Args)
	local cure = "convert it with bash (file, iconv), edit it, and convert it back"
	if files.is_utf16(content) then
		error(`invalid: {args.path} is UTF-16, and edit writes UTF-8; {cure}`, 0)
	elseif string.find(args.new, "[\128-\255]") and not utf8.len(content) then
		error(`invalid: {args.path} is not UTF-8, so text beyond ASCII would mix two encodings; {cure}`, 0)
	end
end

local function edit(ctx: Context, agent: Agent, args: Args): (string, any)
	if args.old == "" then
		error("invalid: `old` is empty; give the text to replace, or use write for a whole file", 0)
	end
	local path = ctx.fs.resolve(args.path)
	local stat = ctx.fs.stat(path)
	files.expect_file(args.path, stat)
	if (stat :: Stat).size > files.MAX_WHOLE then
		error(`limit: {args.path} is larger than the {files.MAX_WHOLE} bytes that edit can hold; use bash`, 0)
	end

	local before, version = changes.read(ctx, agent, args.path, path)
	expect_same_encoding(before, args)

	-- A BOM needs no care: it lies before any span, and stays like every other byte outside one.
	local after, where = edited(before, args)
	if after == before then
		error("invalid: `old` and `new` are the same, line endings aside; edit keeps the file's own", 0)
	end
	ctx.fs.write(path, after, { if_hash = version })
	return `Edited {args.path} at {where}.`, changes.record(ctx, agent, path, before, after)
end

local plugin: Plugin = {
	name = "tool-edit",
	description = "The edit tool.",
	inject = { "tools", "fs", "file_versions" },
	permissions = { read = "session", write = "session" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "edit",
			description = "Replace `old` with `new` in a file. `old` must match exactly, whitespace included, "
				.. "and only once unless `all` is set.",
			parameters = {
				type = "object",
				properties = {
					path = { type = "string" },
					old = { type = "string" },
					new = { type = "string" },
					all = { type = "boolean" },
				},
				required = { "path", "old", "new" },
				additionalProperties = false,
			},
			touches = function(args: any): Touches?
				return { writes = { args.path } }
			end,
			diff = function(args: any): string?
				local before = ctx.fs.read(args.path)
				return diff.unified(before, (edited(before, args)))
			end,
			meta = { kind = "edit" },
			run = function(args: Args, call: Call)
				return edit(ctx, call.agent, args)
			end,
		})
	end,
}

return plugin
