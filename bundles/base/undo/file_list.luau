--!strict
-- Changed files as aligned rows, with the lines that each gained and lost.

local text = require("@wrench/text")

local picker = require("../lib/picker")
local plans = require("./plan")
local report = require("./report")

local MAX_NAME_COLUMNS = 48
local NOTES: { [string]: string } = { added = "new", removed = "deleted" }

--- `hunks` is nil for a file that is binary, or too large to compare.
export type FileDiff = { name: string, kind: string, hunks: string?, added: number, removed: number }

local file_list = {}

function file_list.diff(ctx: Context, change: plans.NetChange): FileDiff
	local hunks = ctx.fs.diff(change.from, change.to, change.path)
	local lines = `\n{hunks or ""}`
	local _, added = string.gsub(lines, "\n%+", "")
	local _, removed = string.gsub(lines, "\n%-", "")
	local name = string.gsub(report.printable(change.path), "%c", "?")
	return { name = name, kind = change.kind, hunks = hunks, added = added, removed = removed }
end

--- The counts start at `column`, unless the name is longer.
function file_list.row(file: FileDiff, column: number): StyledLine
	local padding = string.rep(" ", math.max(column - text.width(file.name), 0) + 1)
	local row: StyledLine = { { text = `  {file.name}{padding}` } }
	if file.added > 0 then
		table.insert(row, { text = ` +{file.added}`, style = "added" })
	end
	if file.removed > 0 then
		table.insert(row, { text = ` -{file.removed}`, style = "removed" })
	end
	local notes: { string } = { NOTES[file.kind] }
	if not file.hunks then
		table.insert(notes, "binary or too large")
	elseif file.hunks == "" and file.kind == "changed" then
		table.insert(notes, "same text")
	end
	if #notes > 0 then
		table.insert(row, { text = ` {table.concat(notes, ", ")}`, style = "muted" })
	end
	return row
end

--- Only the files that get a row are compared, so that a long list takes no longer than a short one.
function file_list.rows(ctx: Context, changes: { plans.NetChange }, max_rows: number): { StyledLine }
	local files: { FileDiff } = {}
	local column = 0
	for index = 1, if #changes > max_rows then max_rows - 1 else #changes do
		files[index] = file_list.diff(ctx, changes[index])
		column = math.max(column, text.width(files[index].name))
	end
	local rows: { StyledLine } = {}
	for index, file in files do
		rows[index] = file_list.row(file, math.min(column, MAX_NAME_COLUMNS))
	end
	if #changes > #files then
		table.insert(rows, picker.span(`  and {#changes - #files} more`, "muted"))
	end
	return rows
end

--- A heading and its rows, as one piece of output.
function file_list.print(ctx: Context, heading: StyledLine, rows: { StyledLine })
	local spans = table.clone(heading)
	for _, row in rows do
		spans[#spans + 1] = { text = "\n" }
		table.move(row, 1, #row, #spans + 1, spans)
	end
	ctx.ui.print(spans, "text")
end

return file_list
