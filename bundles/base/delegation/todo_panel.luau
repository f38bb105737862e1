--!strict
-- Draws a to-do list in a few rows, around the item that is being worked on.

local styled = require("@wrench/styled")

export type Item = { text: string, status: string }

type Look = { mark: string, mark_style: string, style: string? }

local MAX_ROWS = 5
local LOOKS: { [string]: Look } = {
	pending = { mark = "○", mark_style = "muted" },
	active = { mark = "▸", mark_style = "accent", style = "bold" },
	done = { mark = "✓", mark_style = "success", style = "muted" },
}

local todo_panel = {}

local function first_with(items: { Item }, status: string): number?
	for index, item in items do
		if item.status == status then
			return index
		end
	end
	return nil
end

function todo_panel.draw(items: { Item }, tally: string, width: number): { Styled }
	local focus = first_with(items, "active") or first_with(items, "pending") or #items
	local first = math.max(1, math.min(focus - 1, #items - MAX_ROWS + 1))
	local last = math.min(#items, first + MAX_ROWS - 1)
	local more = if #items > MAX_ROWS then " · /todo shows all" else ""
	local heading: StyledLine =
		{ { text = "To do", style = "heading" }, { text = ` · {tally}{more}`, style = "muted" } }

	local lines: { Styled } = { styled.clip(heading, width) }
	for index = first, last do
		local look = LOOKS[items[index].status]
		local line: StyledLine = {
			{ text = `  {look.mark} `, style = look.mark_style },
			{ text = (string.gsub(items[index].text, "%s+", " ")), style = look.style },
		}
		table.insert(lines, styled.clip(line, width))
	end
	return lines
end

return todo_panel
