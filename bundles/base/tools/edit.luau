--!strict

local changes = require("./changes")
local diff = require("@wrench/diff")
local edit_arguments = require("./edit_arguments")
local explain_no_match = require("./edit_hints")
local files = require("./files")
local hash = require("@wrench/hash")
local notebook = require("./notebook")
local spans = require("./spans")

local MAX_PLACES = 100000
local MAX_LISTED = 20
local MAX_PROBLEMS = 5

local CHANGE = {
	type = "object",
	properties = { old = { type = "string" }, new = { type = "string" }, all = { type = "boolean" } },
	required = { "old", "new" },
	additionalProperties = false,
}

type Args = edit_arguments.Args
type Change = edit_arguments.Change

local function line_list(content: string, starts: { number }): string
	local first = table.move(starts, 1, math.min(#starts, MAX_LISTED), 1, {})
	local numbers = spans.line_numbers(content, first)
	local noun = if #starts == 1 then "line" else "lines"
	return `{noun} {table.concat(numbers, ", ")}{if #starts > MAX_LISTED then " and more" else ""}`
end

--- Where `old` starts, or else why the change cannot be made.
local function locate(content: string, old: string, change: Change): ({ number }, string?)
	if old == "" then
		return {}, "invalid: `old` is empty; give the text to replace, or use write for a whole file"
	end
	local starts = spans.find(content, old, if change.all then #old else 1, MAX_PLACES + 1)
	if #starts == 0 then
		return {}, `not_found: \`old\` is not in {change.path}. {explain_no_match(content, old)}`
	elseif #starts > 1 and not change.all then
		local hint = "Add surrounding text to make it unique, or set `all`."
		return {}, `invalid: \`old\` is in {change.path} more than once, at {line_list(content, starts)}. {hint}`
	end
	return starts, nil
end

--- Every change is matched against the file as it is, so each means to a guard what it would mean alone.
local function places_of(content: string, list: { Change }): { spans.Place }
	local places: { spans.Place } = {}
	local problems: { string } = {}
	for index, change in list do
		local old = spans.with_lf(change.old)
		local starts, problem = locate(content, old, change)
		if problem and #list == 1 then
			error(problem, 0)
		elseif problem then
			table.insert(problems, (string.gsub(problem, ": ", `: edit {index}: `, 1)))
		elseif #places + #starts > MAX_PLACES then
			error(`limit: edit changes at most {MAX_PLACES} places at once; use bash`, 0)
		end
		for _, start in starts do
			table.insert(places, { start = start, old = old, new = change.new })
		end
		if #problems == MAX_PROBLEMS then
			break
		end
	end
	if #problems > 0 then
		table.insert(problems, "None of the edits was made. Each `old` is matched against the file as it is now.")
		error(table.concat(problems, "\n"), 0)
	end
	table.sort(places, function(a: spans.Place, b: spans.Place): boolean
		return a.start < b.start
	end)
	return places
end

--- Returns the new content, and where it changed.
local function edited(raw: string, list: { Change }): (string, string)
	local content = spans.with_lf(raw)
	local places = places_of(content, list)
	local starts: { number } = {}
	local free = 1
	for index, place in places do
		if place.start < free then
			local where = line_list(content, { place.start })
			error(`invalid: two edits overlap at {where}, so none was made; join them into one`, 0)
		end
		starts[index] = place.start
		free = place.start + #place.old
	end
	return spans.replace(raw, places), line_list(content, starts)
end

--- `new` is UTF-8, which agrees with older encodings only in ASCII, and with UTF-16 not at all.
local function expect_same_encoding(content: string, change: Change)
	local cure = "convert it with bash (file, iconv), edit it, and convert it back"
	if files.is_utf16(content) then
		error(`invalid: {change.path} is UTF-16, and edit writes UTF-8; {cure}`, 0)
	elseif string.find(change.new, "[\128-\255]") and not utf8.len(content) then
		error(`invalid: {change.path} is not UTF-8, so text beyond ASCII would mix two encodings; {cure}`, 0)
	end
end

local function edit(ctx: Context, agent: Agent, args: Args): (string, any)
	local list = edit_arguments.changes(args)
	local path = ctx.fs.resolve(args.path)
	local stat = ctx.fs.stat(path)
	files.expect_file(args.path, stat)
	if (stat :: Stat).size > files.MAX_WHOLE then
		error(`limit: {args.path} is larger than the {files.MAX_WHOLE} bytes that edit can hold; use bash`, 0)
	end

	local before = ctx.fs.read(path)
	local version = hash.sha256(before)
	for _, change in list do
		expect_same_encoding(before, change)
		-- It would also rewrite places that the agent has never seen.
		if change.all then
			changes.expect_seen(ctx, agent, args.path, path, version)
		end
	end

	-- A BOM needs no care: it lies before any span, and stays like every other byte outside one.
	local after, where = edited(before, list)
	if after == before then
		error("invalid: `old` and `new` are the same, line endings aside; edit keeps the file's own", 0)
	end
	notebook.expect_still_json(path, before, after)
	ctx.fs.write(path, after, { if_hash = version })
	local output = `Edited {args.path} at {where}.`
	if not changes.is_unseen(ctx, agent, path, version) then
		return output, changes.record(ctx, agent, path, before, after)
	end
	-- An edit keeps the changes that the agent has not seen. A later write would not, so it must still be refused.
	local data = changes.describe(path, before, after)
	data.unseen = true
	return `{output} It also has other changes since you last read it.`, data
end

local plugin: Plugin = {
	name = "tool-edit",
	description = "The edit tool.",
	inject = { "tools", "fs", "file_versions" },
	permissions = { read = "session", write = "session" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "edit",
			description = "Replace `old` with `new` in a file, or make several `edits`. "
				.. "`old` must match exactly once unless `all` is set.",
			parameters = {
				type = "object",
				properties = {
					path = { type = "string" },
					old = { type = "string" },
					new = { type = "string" },
					all = { type = "boolean" },
					edits = { type = "array", items = CHANGE },
				},
				propertyOrdering = { "path", "old", "new" },
				required = { "path" },
				additionalProperties = false,
			},
			prepare = function(args: any): (any, string?)
				return edit_arguments.prepare(ctx.fs, args)
			end,
			split = function(args: any): { any }?
				return edit_arguments.changes(args) :: any
			end,
			touches = function(args: any): Touches?
				return { writes = { args.path } }
			end,
			diff = function(args: any): string?
				local before = ctx.fs.read(args.path)
				return diff.unified(before, (edited(before, edit_arguments.changes(args))))
			end,
			meta = { kind = "edit" },
			run = function(args: Args, call: Call)
				return edit(ctx, call.agent, args)
			end,
		})
	end,
}

return plugin
