--!strict
-- Tells a model why its `old` text is not in a file, so that its next try works.
-- A loose match that comes this far is ambiguous, or differs in more than `near_match` can fit, so it is only reported.

local regex = require("@wrench/regex")
local spans = require("./spans")
local text = require("@wrench/text")

local MAX_PLACES = 5
local MAX_SHOWN_LINES = 12
local MAX_COMPARED_LINES = 20000
local MAX_LINE = 200
local REPLACEMENT = utf8.char(0xFFFD)

--- Keeps the line breaks, so line numbers still hold.
local function without_blanks(content: string): string
	return (regex.replace("[ \t]+", content, ""))
end

local function lines_at(content: string, first: number, count: number): { string }
	local lines: { string } = {}
	local at = 1
	for number = 1, first + count - 1 do
		if at > #content then
			break
		end
		local stop = string.find(content, "\n", at, true) or #content + 1
		if number >= first then
			table.insert(lines, string.sub(content, at, stop - 1))
		end
		at = stop + 1
	end
	return lines
end

local function excerpt(content: string, first: number, count: number): string
	local lines = lines_at(content, first, math.min(count, MAX_SHOWN_LINES))
	for index, line in lines do
		lines[index] = `{first + index - 1}|{text.head(line, MAX_LINE)}`
	end
	return table.concat(lines, "\n")
end

local function blank_difference(found: string, old: string): string
	local found_tabs = string.find(found, "\t", 1, true)
	local old_tabs = string.find(old, "\t", 1, true)
	if found_tabs and not old_tabs then
		return "the file has tabs where `old` has spaces"
	elseif old_tabs and not found_tabs then
		return "the file has spaces where `old` has tabs"
	elseif string.find(`{found}\n`, "[ \t]\n") and not string.find(old, "[ \t]\n") then
		return "the file has whitespace at the end of a line"
	end
	return "the number of spaces or tabs differs"
end

local function loose_matches(content: string, old: string, height: number): string?
	local bare_content = without_blanks(content)
	local bare_old = without_blanks(old)
	if not string.find(bare_old, "[^\n]") then
		return nil
	end
	local numbers = spans.line_numbers(bare_content, spans.find(bare_content, bare_old, #bare_old, MAX_PLACES))
	local places: { string } = {}
	for _, number in numbers do
		local difference = blank_difference(table.concat(lines_at(content, number, height), "\n"), old)
		table.insert(places, `At line {number}, {difference}:\n{excerpt(content, number, height)}`)
	end
	return if #places > 0
		then `It matches only loosely, with whitespace ignored.\n{table.concat(places, "\n")}`
		else nil
end

--- A line that is too long or too short to score more than `least` is spared the comparison.
local function similarity(anchor: string, line: string, least: number): number
	if string.find(line, anchor, 1, true) then
		return 0.99
	end
	local start = if #line > 2 * MAX_LINE then text.head(line, 2 * MAX_LINE) else line
	local trimmed = string.match(start, "^%s*(.*%S)") or ""
	local a = utf8.len(anchor) or #anchor
	local b = utf8.len(trimmed) or #trimmed
	return if math.min(a, b) > least * math.max(a, b) then text.similarity(anchor, trimmed) else 0
end

--- Anchors on the longest line of `old`, which is the least likely to occur by chance.
local function nearest_lines(content: string, old_lines: { string }): string?
	local anchor = ""
	local anchor_index = 1
	for index, line in old_lines do
		local trimmed = text.head(text.trim(line), MAX_LINE)
		if #trimmed > #anchor then
			anchor = trimmed
			anchor_index = index
		end
	end

	local best = 0
	local best_score = 0.5
	for number, line in lines_at(content, 1, MAX_COMPARED_LINES) do
		local score = similarity(anchor, line, best_score)
		if score > best_score then
			best = number
			best_score = score
		end
	end
	if best == 0 or anchor == "" then
		return nil
	end
	return `The nearest lines are:\n{excerpt(content, math.max(best - anchor_index + 1, 1), #old_lines)}`
end

--- Both texts have LF endings.
local function explain_no_match(content: string, old: string): string
	local old_lines = text.lines(old)
	if string.find(old, "^%d+|") then
		return 'Leave out the "NUMBER|" that read puts before each line.'
	elseif string.find(old, REPLACEMENT, 1, true) then
		return `{REPLACEMENT} stands for bytes that are not UTF-8, and cannot be matched. Edit the text on either side of it.`
	end
	return loose_matches(content, old, #old_lines)
		or nearest_lines(content, old_lines)
		or "Nothing like it was found. Read the file, and copy the text exactly."
end

return explain_no_match
