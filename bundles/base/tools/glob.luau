--!strict

local files = require("./files")

local MAX_FILES = 500

type Args = { pattern: string, path: string? }

local function glob(ctx: Context, args: Args): (string, any)
	local paths, more = ctx.fs.glob(args.pattern, { path = files.given(args.path), limit = MAX_FILES })
	local summary = files.count(#paths, "file") .. (if more then ", and more" else "")
	if more then
		table.insert(paths, "[there are more files: narrow the pattern or path]")
	elseif #paths == 0 then
		table.insert(paths, "[no files match; ignored files are skipped]")
	end
	return table.concat(paths, "\n"), { summary = summary }
end

local plugin: Plugin = {
	name = "tool-glob",
	description = "The glob tool.",
	inject = { "tools", "fs" },
	permissions = { read = "session" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "glob",
			description = "List files that match a glob, such as src/**/*.rs. One with no slash matches at any depth. "
				.. "Respects .gitignore.",
			parameters = {
				type = "object",
				properties = { pattern = { type = "string" }, path = { type = "string", description = "Folder" } },
				required = { "pattern" },
				additionalProperties = false,
			},
			read_only = true,
			touches = function(args: any): Touches?
				return { reads = { files.given(args.path) or "." } }
			end,
			meta = { kind = "search" },
			run = function(args: Args)
				return glob(ctx, args)
			end,
		})
	end,
}

return plugin
