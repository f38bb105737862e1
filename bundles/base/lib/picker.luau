--!strict
-- What the commands' pickers have in common, and the parts of their previews.

local styled = require("@wrench/styled")
local text = require("@wrench/text")

local NAME_COLUMNS = 10

local picker = {}

--- Elsewhere `ui.pick` is a question, which a script that wants a list must not be asked.
function picker.is_available(ctx: Context): boolean
	return ctx.app.info().pickers
end

--- Marks the item with that value as the one in use, and returns its position.
function picker.mark_current(items: { Item }, value: any): number?
	for position, item in items do
		if item.value == value then
			item.label ..= " ✓"
			return position
		end
	end
	return nil
end

--- Wraps `content` beside `lead`. What needs more than `max_rows` ends in "…".
function picker.add_beside(lines: { Styled }, lead: StyledLine, content: Styled, width: number, max_rows: number)
	local indent = text.width(styled.plain(lead))
	local room = math.max(width - indent, 2)
	local rows = styled.wrap(content, room)
	for index = 1, math.min(#rows, max_rows) do
		local row = rows[index]
		if index == max_rows and #rows > max_rows then
			table.insert(row, { text = " …", style = "muted" })
			row = styled.clip(row, room)
		end
		local line: StyledLine = if index == 1 then table.clone(lead) else { { text = string.rep(" ", indent) } }
		table.move(row, 1, #row, #line + 1, line)
		table.insert(lines, line)
	end
end

--- A value under a name, in two columns. It takes two rows at most, or `max_rows`.
function picker.add_field(lines: { Styled }, name: string, value: Styled, width: number, max_rows: number?)
	local padding = string.rep(" ", math.max(NAME_COLUMNS - text.width(name), 1))
	picker.add_beside(lines, { { text = name .. padding, style = "muted" } }, value, width, max_rows or 2)
end

function picker.span(content: string, style: string?): StyledLine
	return { { text = content, style = style } }
end

return picker
