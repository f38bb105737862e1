--!strict

local files = require("./files")
local foreign_arguments = require("./foreign_arguments")
local settle_brackets = require("./brackets")

local MAX_MATCHES = 200
local MAX_WITH_CONTEXT = 600
local MAX_CONTEXT = 100
local MAX_OUTPUT = 30000
local MAX_SKIPPED = 10

type Args = { pattern: string, path: string?, glob: string?, context: number?, files_only: boolean?, ignored: boolean? }

--- The gate sees only the folder that is searched, so policies get a say on each file that matched.
local function withheld_files(
	ctx: Context,
	matches: { Match },
	skipped: { Skipped },
	searched: string?
): { [string]: boolean }
	local paths: { string } = {}
	for _, match in matches do
		if paths[#paths] ~= match.path then
			table.insert(paths, match.path)
		end
	end
	for _, file in skipped do
		table.insert(paths, file.path)
	end
	if #paths == 0 then
		return {}
	end
	return ctx.waterfall("tool-grep/files", { paths = paths, searched = searched, withheld = {} }).withheld
end

local function shown(match: Match, files_only: boolean?): string
	local separator = if match.context then "-" else ":"
	return if files_only then match.path else `{match.path}{separator}{match.line}{separator}{match.text}`
end

local function grep(ctx: Context, args: Args): (string, any)
	local path = files.given(args.path)
	local context = args.context or 0
	local glob = files.given(args.glob)
	local matches, more, skipped = ctx.fs.grep(args.pattern, {
		path = path,
		glob = glob and settle_brackets(ctx.fs, glob, path, args.ignored),
		limit = if context > 0 then MAX_WITH_CONTEXT else MAX_MATCHES,
		context = math.clamp(context, 0, MAX_CONTEXT),
		first_only = args.files_only,
		ignored = args.ignored,
	})
	local withheld = withheld_files(ctx, matches, skipped, path)

	local lines: { string } = {}
	local bytes = 0
	local count = 0
	for _, match in matches do
		if bytes >= MAX_OUTPUT then
			more = true
			break
		elseif not withheld[match.path] then
			local line = shown(match, args.files_only)
			table.insert(lines, line)
			bytes += #line + 1
			count += if match.context then 0 else 1
		end
	end

	local summary = files.count(count, if args.files_only then "file" else "line")
		.. (if more then ", and more" else "")
	if more then
		table.insert(lines, "[there are more matches: narrow the pattern, path or glob]")
	elseif #lines == 0 then
		local kinds = if args.ignored then "binary and protected" else "ignored, binary and protected"
		table.insert(lines, `[no matches; {kinds} files are skipped]`)
	end
	for index, file in skipped do
		if index > MAX_SKIPPED then
			table.insert(lines, "[more files were not searched]")
			break
		elseif not withheld[file.path] then
			table.insert(lines, `[{file.path} was not searched to its end: {file.reason}]`)
		end
	end
	return table.concat(lines, "\n"), { summary = summary }
end

local plugin: Plugin = {
	name = "tool-grep",
	description = "The grep tool.",
	inject = { "tools", "fs" },
	permissions = { read = "session" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "grep",
			description = "Search files for a regex (Rust syntax; (?i) ignores case). Respects .gitignore.",
			parameters = {
				type = "object",
				properties = {
					pattern = { type = "string" },
					path = { type = "string", description = "Folder or file" },
					glob = { type = "string", description = "Such as *.rs" },
					context = { type = "integer" },
					files_only = { type = "boolean" },
					ignored = { type = "boolean" },
				},
				required = { "pattern" },
				additionalProperties = false,
			},
			prepare = foreign_arguments.grep,
			read_only = true,
			touches = function(args: any): Touches?
				return { reads = { files.given(args.path) or "." } }
			end,
			meta = { kind = "search" },
			run = function(args: Args)
				return grep(ctx, args)
			end,
		})
	end,
}

return plugin
