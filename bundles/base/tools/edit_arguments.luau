--!strict
-- The forms that edit's arguments take, and how they are mended before the gate.

local files = require("./files")
local lookalike = require("./lookalike")
local near_match = require("./near_match")
local spans = require("./spans")

export type Change = { path: string, old: string, new: string, all: boolean? }
export type Args = {
	path: string,
	old: string?,
	new: string?,
	all: boolean?,
	edits: { { old: string, new: string, all: boolean? } }?,
}

local edit_arguments = {}

--- Each change as a call of its own would give it.
function edit_arguments.changes(args: Args): { Change }
	local changes: { Change } = {}
	for index, edit in args.edits or {} :: { any } do
		local all = if edit.all == nil then args.all else edit.all
		changes[index] = { path = args.path, old = edit.old, new = edit.new, all = all }
	end
	if #changes > 0 and not files.given(args.old) and not files.given(args.new) then
		return changes
	elseif not args.old or not args.new then
		local missing = if args.old then "new" else "old"
		error(`invalid: \`{missing}\` is required; give \`old\` and \`new\`, or a list of them as \`edits\``, 0)
	end
	table.insert(changes, { path = args.path, old = args.old, new = args.new, all = args.all })
	return changes
end

local function content_of(fs: Fs, path: string): string?
	local stat = fs.stat(path)
	if not stat or stat.kind ~= "file" or stat.size > files.MAX_WHOLE then
		return nil
	end
	local content = spans.with_lf(fs.read(path))
	return if string.sub(content, 1, 3) == files.BOM then string.sub(content, 4) else content
end

--- Returns whether it has rewritten the change.
local function make_exact(content: string, change: any): boolean
	if type(change) ~= "table" or type(change.old) ~= "string" or type(change.new) ~= "string" then
		return false
	end
	local old = spans.with_lf(change.old)
	if string.find(content, old, 1, true) then
		return false
	end
	-- It fails on a text that is too long for a pattern, which is then a plain miss.
	local ok, exact = pcall(near_match, content, old, spans.with_lf(change.new))
	if not ok or not exact or exact.old == exact.new then
		return false
	end
	change.old = exact.old
	change.new = exact.new
	return true
end

--- Guards must see the path and the text that will really change, so this cannot wait until the tool runs.
function edit_arguments.prepare(fs: Fs, args: any): (any, string?)
	local notes: { string } = {}
	local twin, note = lookalike(fs, args.path)
	if twin and note then
		args.path = twin
		table.insert(notes, note)
	end

	-- What cannot be read is reported by the tool itself, after the gate.
	local ok, content = pcall(content_of, fs, args.path)
	if ok and content then
		local inexact = if make_exact(content, args) then { "`old`" } else {}
		for index, change in if type(args.edits) == "table" then args.edits else {} :: any do
			if make_exact(content, change) then
				table.insert(inexact, `edit {index}`)
			end
		end
		if #inexact > 0 then
			local how = "differed from the file in indentation, trailing space or quotes; `new` was fitted to the file"
			table.insert(notes, `[{table.concat(inexact, ", ")} {how}]`)
		end
	end
	return if #notes > 0 then args else nil, table.concat(notes, "\n")
end

return edit_arguments
