--!strict
-- Markdown, cut at its headings.

local text = require("@wrench/text")

--- `line` is that of the heading; `trail` holds the headings above it, and its own.
export type Section = { title: string, level: number, trail: { string }, line: number, body: string }

local sections = {}

--- The fence that is open after this line.
function sections.fence(open: string?, line: string): string?
	local ticks, rest = string.match(line, "^ ? ? ?(```+)([^`]*)$")
	if not ticks then
		ticks, rest = string.match(line, "^ ? ? ?(~~~+)(.*)$")
	end
	if not ticks or not open then
		return open or ticks
	end
	local closes = string.sub(ticks, 1, #open) == open and not string.find(rest or "", "%S")
	return if closes then nil else open
end

--- Blanks the block of properties that Obsidian puts at the top of a file. Line numbers stay.
function sections.without_properties(content: string): string
	local block = string.match(content, "^%-%-%-\n[^\n]*:.-\n%-%-%-\n")
	return if block then string.gsub(block, "[^\n]+", "") .. string.sub(content, #block + 1) else content
end

--- Splits at headings of level 1 to 3 outside code fences. Text before the first heading has level 0.
function sections.parse(content: string, first_line: number?): { Section }
	local offset = (first_line or 1) - 1
	local found: { Section } = {}
	local above: { string } = { "", "", "" }
	local current: Section = { title = "", level = 0, trail = {}, line = offset + 1, body = "" }
	local lines: { string } = {}
	local fence: string? = nil

	local function finish()
		current.body = text.trim(table.concat(lines, "\n"))
		if current.level > 0 or current.body ~= "" then
			table.insert(found, current)
		end
		table.clear(lines)
	end

	for number, line in string.split(content, "\n") do
		fence = sections.fence(fence, line)
		local marks, title = string.match(line, "^(##?#?)[ \t]+(%S.*)$")
		if marks and title and not fence then
			finish()
			local trail: { string } = {}
			for level = 1, 3 do
				above[level] = if level < #marks then above[level] elseif level == #marks then text.trim(title) else ""
				if above[level] ~= "" then
					table.insert(trail, above[level])
				end
			end
			current = { title = above[#marks], level = #marks, trail = trail, line = offset + number, body = "" }
		else
			table.insert(lines, line)
		end
	end
	finish()
	return found
end

--- Pieces of at most `bytes`, cut between lines where there are any.
function sections.pieces(body: string, bytes: number): { string }
	local pieces: { string } = {}
	local start = 1
	while #body - start + 1 > bytes do
		local stop = utf8.offset(body, 0, start + bytes) or start + bytes
		local window = string.sub(body, start, stop - 1)
		local piece = string.match(window, "^.+\n") or string.match(window, "^.+ ") or window
		table.insert(pieces, piece)
		start += #piece
	end
	table.insert(pieces, string.sub(body, start))
	return pieces
end

return sections
