--!strict
-- The part of a document that is on the screen. Only the lines in sight are ever wrapped.

local document = require("./document")
local rows = require("./rows")
local search = require("./search")

--- A row of the screen: one of those that a line is wrapped into.
type Position = { line: number, row: number }

export type Layout = { width: number, height: number, query: string? }

--- `match` is the line that a search last found.
export type Viewport = { lines: { document.Line }, top: Position, match: number? }

local viewport = {}

function viewport.new(lines: { document.Line }): Viewport
	return { lines = lines, top = { line = 1, row = 1 } }
end

local function wrapped(view: Viewport, index: number, layout: Layout): { StyledLine }
	local line = view.lines[index]
	local spans: StyledLine = if type(line) == "string" then { { text = line } } else line.spans
	local has_gutter = type(line) ~= "string" and line.has_gutter == true
	if layout.query and has_gutter then
		spans = rows.join({ spans[1] }, search.mark(table.move(spans, 2, #spans, 1, {}), layout.query))
	elseif layout.query then
		spans = search.mark(spans, layout.query)
	end
	local all = rows.wrap(spans, layout.width, has_gutter)
	return if #all > 0 then all else { {} }
end

--- `count` rows further down, or up, but within the document.
local function moved(view: Viewport, from: Position, count: number, layout: Layout): Position
	local line = from.line
	local row = from.row + count
	while row < 1 and line > 1 do
		line -= 1
		row += #wrapped(view, line, layout)
	end
	local height = #wrapped(view, line, layout)
	while row > height and line < #view.lines do
		row -= height
		line += 1
		height = #wrapped(view, line, layout)
	end
	return { line = line, row = math.clamp(row, 1, height) }
end

function viewport.to_end(view: Viewport, layout: Layout)
	local last: Position = { line = #view.lines, row = #wrapped(view, #view.lines, layout) }
	view.top = moved(view, last, 1 - layout.height, layout)
end

--- The rows from the top on, and the number of the last line among them.
local function visible(view: Viewport, layout: Layout): ({ StyledLine }, number)
	local shown: { StyledLine } = {}
	local line = view.top.line
	local first = view.top.row
	while #shown < layout.height and line <= #view.lines do
		local all = wrapped(view, line, layout)
		table.move(all, first, math.min(#all, first + layout.height - #shown - 1), #shown + 1, shown)
		first = 1
		line += 1
	end
	return shown, line - 1
end

--- As `visible`. It first scrolls back if the screen would not be full, as after a resize.
function viewport.draw(view: Viewport, layout: Layout): ({ StyledLine }, number)
	local shown, last = visible(view, layout)
	if #shown == layout.height then
		return shown, last
	end
	viewport.to_end(view, layout)
	return visible(view, layout)
end

function viewport.scroll(view: Viewport, count: number, layout: Layout)
	view.top = moved(view, view.top, count, layout)
	view.match = nil
	if #visible(view, layout) < layout.height then
		viewport.to_end(view, layout)
	end
end

function viewport.to_start(view: Viewport)
	view.top = { line = 1, row = 1 }
	view.match = nil
end

local function first_marked_row(all: { StyledLine }): number
	for index, row in all do
		for _, span in row do
			if span.style == search.STYLE then
				return index
			end
		end
	end
	return 1
end

--- Scrolls to the match in that line, with a little of what comes before it.
function viewport.show_match(view: Viewport, line: number, layout: Layout)
	view.top = { line = line, row = first_marked_row(wrapped(view, line, layout)) }
	viewport.scroll(view, -(layout.height // 4), layout)
	view.match = line
end

return viewport
