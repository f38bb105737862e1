--!strict
-- Finds the files that were made, changed or deleted. Most servers leave the watching to their client.

local path = require("@wrench/path")
local specs = require("./specs")
local uri = require("./protocol/uri")

local MAX_FILES = 10000

--- The size and time of each file.
export type Stamps = { [string]: string }
export type FileEvent = { uri: string, type: number }

local tree = {}

tree.CREATED = 1
tree.CHANGED = 2
tree.DELETED = 3

local function stamp_of(ctx: Context, file: string): string?
	local ok, stat = pcall(ctx.fs.stat, file)
	return if ok and stat then `{stat.size}@{stat.modified}` else nil
end

function tree.scan(ctx: Context, spec: specs.Spec, root: string): Stamps
	local patterns = table.clone(spec.watch)
	for _, extension in spec.extensions do
		table.insert(patterns, `*.{extension}`)
	end
	local base = ctx.fs.resolve(".")
	local stamps: Stamps = {}
	for _, name in (ctx.fs.glob(`\{{table.concat(patterns, ",")}}`, { path = root, limit = MAX_FILES })) do
		local file = path.join(base, name)
		stamps[file] = stamp_of(ctx, file) :: string
	end
	return stamps
end

function tree.events(before: Stamps, after: Stamps): { FileEvent }
	local events: { FileEvent } = {}
	for file, stamp in after do
		if before[file] ~= stamp then
			table.insert(
				events,
				{ uri = uri.from_path(file), type = if before[file] then tree.CHANGED else tree.CREATED }
			)
		end
	end
	for file in before do
		if not after[file] then
			table.insert(events, { uri = uri.from_path(file), type = tree.DELETED })
		end
	end
	return events
end

return tree
