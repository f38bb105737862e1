--!strict

local files = require("./files")

local MAX_MATCHES = 200
local MAX_OUTPUT = 30000
local MAX_SKIPPED = 10

type Args = { pattern: string, path: string?, glob: string? }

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

local function grep(ctx: Context, args: Args): (string, any)
	local path = files.given(args.path)
	local matches, more, skipped =
		ctx.fs.grep(args.pattern, { path = path, glob = files.given(args.glob), limit = MAX_MATCHES })
	local withheld = withheld_files(ctx, matches, skipped, path)

	local lines: { string } = {}
	local bytes = 0
	for _, match in matches do
		if bytes >= MAX_OUTPUT then
			more = true
			break
		elseif not withheld[match.path] then
			local line = `{match.path}:{match.line}:{match.text}`
			table.insert(lines, line)
			bytes += #line + 1
		end
	end

	local summary = files.count(#lines, "line") .. (if more then ", and more" else "")
	if more then
		table.insert(lines, "[there are more matches: narrow the pattern, path or glob]")
	elseif #lines == 0 then
		table.insert(lines, "[no matches; ignored, binary and protected files are skipped]")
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
			description = "Search files for a regular expression (Rust syntax; (?i) ignores case). Respects .gitignore.",
			parameters = {
				type = "object",
				properties = {
					pattern = { type = "string" },
					path = { type = "string", description = "Folder or file" },
					glob = { type = "string", description = "Such as *.rs" },
				},
				required = { "pattern" },
				additionalProperties = false,
			},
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
