--!strict
-- Fits styled lines to a width.

local styled = require("@wrench/styled")
local text = require("@wrench/text")

local rows = {}

function rows.width(line: Styled): number
	return text.width(styled.plain(line))
end

function rows.join(left: StyledLine, right: StyledLine): StyledLine
	return table.move(right, 1, #right, #left + 1, table.clone(left))
end

--- Wraps a line. A first span that holds a line's number or a diff's sign stays clear of the later rows.
function rows.wrap(line: StyledLine, width: number, has_gutter: boolean?): { StyledLine }
	if not has_gutter then
		return styled.wrap(line, width)
	end
	local gutter = line[1]
	local blank = { text = string.rep(" ", #gutter.text), style = gutter.style }
	local wrapped = styled.wrap(table.move(line, 2, #line, 1, {}), width - #gutter.text)
	for index, row in wrapped do
		table.insert(row, 1, if index == 1 then gutter else blank)
	end
	return wrapped
end

--- Whether this row of `styled.diff` is a line of code, and not a heading.
function rows.is_diff_code(line: StyledLine): boolean
	return #line > 0 and string.find(line[1].text, "^[ %d]*[-+ ] $") ~= nil
end

--- The first rows, ending in "…" if there were more.
function rows.first(all: { StyledLine }, limit: number, width: number): { StyledLine }
	if #all <= limit then
		return all
	end
	local kept = table.move(all, 1, limit, 1, {})
	kept[limit] = styled.clip(rows.join(kept[limit], { { text = "…", style = "muted" } }), width)
	return kept
end

return rows
