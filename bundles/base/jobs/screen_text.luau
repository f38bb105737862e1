--!strict
-- Words a terminal's screen for the model, leaving out what it has seen.

--- With more changed rows than this, the whole of a full screen is easier to read.
local MAX_CHANGED_ROWS = 8

--- `lines` are those of the main screen at the last look, and `rows` those of the alternate one, if it was up.
export type Seen = { lines: { string }, rows: { string }? }

local screen_text = {}

--- The rows that an editor draws below the end of a file, and blank ones, are told once.
local function numbered(rows: { string }): { string }
	local lines: { string } = {}
	for index, row in rows do
		local is_filler = row == "" or row == "~"
		if not (is_filler and rows[index - 1] == row) then
			table.insert(lines, `{index}|{row}`)
		end
	end
	return lines
end

local function full_screen(before: { string }?, screen: TerminalScreen): string
	local changed: { string } = {}
	for index, row in screen.rows do
		if not before or before[index] ~= row then
			table.insert(changed, `{index}|{row}`)
		end
	end
	local cursor = `cursor at row {screen.cursor.row}, column {screen.cursor.column}`
	if #changed == 0 then
		return `[full screen, unchanged; {cursor}]`
	elseif before and #changed <= MAX_CHANGED_ROWS then
		return `[full screen, changed rows only; {cursor}]\n{table.concat(changed, "\n")}`
	end
	return `[full screen; {cursor}]\n{table.concat(numbered(screen.rows), "\n")}`
end

--- From the first line that differs from what was there before.
local function new_lines(before: { string }, text: string): string
	local lines = string.split(text, "\n")
	local first = 1
	while lines[first] and lines[first] == before[first] do
		first += 1
	end
	return table.concat(lines, "\n", first)
end

--- Returns "" if nothing is new, and updates `seen`.
function screen_text.news(seen: Seen, screen: TerminalScreen): string
	if screen.alternate then
		local scrolled = new_lines(seen.lines, screen.scrolled)
		if screen.scrolled ~= "" then
			seen.lines = table.move(seen.lines, #string.split(screen.scrolled, "\n"), #seen.lines, 1, {})
		end
		local shown = full_screen(seen.rows, screen)
		seen.rows = screen.rows
		return scrolled .. shown
	end
	local news = new_lines(seen.lines, screen.scrolled .. screen.text)
	seen.lines = string.split(screen.text, "\n")
	seen.rows = nil
	return news
end

return screen_text
