--!strict
-- A file's text as the protocol sees it. Lines count from 0 and end in LF, CRLF or CR. Columns count UTF-16 units.

local BOM = utf8.char(0xFEFF)
local MAX_BYTES = 1000000

export type Position = { line: number, character: number }
export type Range = { start: Position, ["end"]: Position }
export type TextEdit = { range: Range, newText: string }

--- `start` is the line's first byte in the whole text. `text` has no line ending.
export type Line = { start: number, text: string }

type Replacement = { from: number, to: number, text: string, order: number }

local source = {}

--- The text without its BOM, and whether it had one. nil if the file is missing, out of reach, too large or not UTF-8.
function source.read(ctx: Context, path: string): (string?, boolean)
	local ok, bytes = pcall(function(): string
		return ctx.fs.read(path, { length = MAX_BYTES + 1 })
	end)
	if not ok or #bytes > MAX_BYTES or not utf8.len(bytes) then
		return nil, false
	end
	local has_bom = string.sub(bytes, 1, #BOM) == BOM
	return if has_bom then string.sub(bytes, #BOM + 1) else bytes, has_bom
end

function source.lines(text: string): { Line }
	local lines: { Line } = {}
	local start = 1
	while true do
		local ending = string.find(text, "[\r\n]", start)
		table.insert(lines, { start = start, text = string.sub(text, start, (ending or #text + 1) - 1) })
		if not ending then
			return lines
		end
		start = ending + (if string.sub(text, ending, ending + 1) == "\r\n" then 2 else 1)
	end
end

local function units(codepoint: number): number
	return if codepoint > 0xFFFF then 2 else 1
end

--- The column of the character that starts at this byte of a line.
function source.column(line: string, byte: number): number
	local column = 0
	for _, codepoint in utf8.codes(string.sub(line, 1, byte - 1)) do
		column += units(codepoint)
	end
	return column
end

--- The byte of the whole text at a position. One past the end of a line, or of the text, means that end.
local function offset(text: string, lines: { Line }, position: Position): number
	local line = lines[position.line + 1]
	if not line then
		return #text + 1
	end
	local column = 0
	for byte, codepoint in utf8.codes(line.text) do
		if column >= position.character then
			return line.start + byte - 1
		end
		column += units(codepoint)
	end
	return line.start + #line.text
end

--- Every range refers to the original text. Insertions at one place keep their order.
function source.apply(text: string, edits: { TextEdit }): string
	local lines = source.lines(text)
	local replacements: { Replacement } = {}
	for order, edit in edits do
		local from = offset(text, lines, edit.range.start)
		local to = offset(text, lines, edit.range["end"])
		table.insert(replacements, { from = from, to = to, text = edit.newText, order = order })
	end
	table.sort(replacements, function(a: Replacement, b: Replacement): boolean
		return if a.from == b.from then a.order < b.order else a.from < b.from
	end)

	local pieces: { string } = {}
	local copied = 1
	for _, replacement in replacements do
		if replacement.from < copied or replacement.to < replacement.from then
			error("failed: the server's changes overlap, so none was made; use edit", 0)
		end
		table.insert(pieces, string.sub(text, copied, replacement.from - 1))
		table.insert(pieces, replacement.text)
		copied = replacement.to
	end
	table.insert(pieces, string.sub(text, copied))
	return table.concat(pieces)
end

return source
