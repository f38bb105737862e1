--!strict

local files = require("./files")
local settle_brackets = require("./brackets")

local MAX_FILES = 500
local MAX_FOLDERS = 100

type Args = { pattern: string, path: string? }

--- `src/*` asks what is in a folder. A plugin takes each line for a file, so it is not told.
local function wants_folders(args: Args, call: Call): boolean
	local is_listing = string.find(args.pattern, "/%*$") ~= nil and not string.find(args.pattern, "**", 1, true)
	return is_listing and (call.caller == "model" or call.caller == "user")
end

local function folder_note(ctx: Context, pattern: string, path: string?): string?
	local folders, more = ctx.fs.glob(pattern, { path = path, folders = true, limit = MAX_FOLDERS })
	if #folders == 0 then
		return nil
	end
	return `[folders that match: {table.concat(folders, "/, ")}/{if more then ", and more" else ""}]`
end

local function glob(ctx: Context, args: Args, call: Call): (string, any)
	local path = files.given(args.path)
	local pattern = settle_brackets(ctx.fs, args.pattern, path)
	local paths, more = ctx.fs.glob(pattern, { path = path, limit = MAX_FILES })
	local summary = files.count(#paths, "file") .. (if more then ", and more" else "")
	local folders = if #paths == 0 or wants_folders(args, call) then folder_note(ctx, pattern, path) else nil
	if more then
		table.insert(paths, "[there are more files: narrow the pattern or path]")
	elseif #paths == 0 then
		table.insert(paths, "[no files match; ignored files are skipped]")
	end
	if folders then
		table.insert(paths, folders)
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
			description = "List files matching a glob, such as src/**/*.rs. One with no slash matches at any depth. "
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
			run = function(args: Args, call: Call)
				return glob(ctx, args, call)
			end,
		})
	end,
}

return plugin
