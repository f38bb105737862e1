--!strict
-- Finding and replacing text, with CRLF and LF counting as the same. Positions are those in the text with LF only.

export type Place = { start: number, old: string, new: string }

local spans = {}

function spans.with_lf(content: string): string
	return table.concat(string.split(content, "\r\n"), "\n")
end

--- Where `part` starts. After a match the search moves on by `step`: 1 finds matches that overlap.
function spans.find(content: string, part: string, step: number, limit: number): { number }
	local starts: { number } = {}
	local start = string.find(content, part, 1, true)
	while start and #starts < limit do
		table.insert(starts, start)
		start = string.find(content, part, start + step, true)
	end
	return starts
end

--- The line numbers of ascending positions.
function spans.line_numbers(content: string, starts: { number }): { number }
	local numbers: { number } = {}
	local line = 1
	local newline = string.find(content, "\n", 1, true)
	for _, start in starts do
		while newline and newline < start do
			line += 1
			newline = string.find(content, "\n", newline + 1, true)
		end
		table.insert(numbers, line)
	end
	return numbers
end

--- Turns ascending positions into positions in `raw`. It also gives the ending of the line there, if any line has one.
local function locator(raw: string): (position: number) -> (number, string?)
	local shift = 0
	local newline = string.find(raw, "\n", 1, true) or math.huge
	local ending: string? = nil
	return function(position: number): (number, string?)
		while newline < math.huge do
			local width = if string.byte(raw, newline - 1) == 13 then 2 else 1
			ending = if width == 2 then "\r\n" else "\n"
			if newline - width + 1 >= position + shift then
				break
			end
			shift += width - 1
			newline = string.find(raw, "\n", newline + 1, true) or math.huge
		end
		return position + shift, ending
	end
end

--- Joins `new` with the endings of `span`, line for line, so that unchanged lines stay as they were in a mixed file.
local function with_endings(span: string, old: { string }, new: { string }, default_ending: string): string
	local endings: { string } = {}
	for ending in string.gmatch(span, "\r?\n") do
		table.insert(endings, ending)
	end
	local same_head = 0
	local same_tail = 0
	local shorter = math.min(#old, #new) - 1
	while same_head < shorter and old[same_head + 1] == new[same_head + 1] do
		same_head += 1
	end
	while same_head + same_tail < shorter and old[#old - same_tail - 1] == new[#new - same_tail - 1] do
		same_tail += 1
	end

	local lines = table.clone(new)
	for index = 1, #new - 1 do
		local counterpart = if index >= #new - same_tail then index + #old - #new else math.min(index, #endings)
		lines[index] ..= endings[counterpart] or default_ending
	end
	return table.concat(lines)
end

--- Puts each `new` in place of its `old`. The places ascend, and do not overlap. Every other byte of `raw` stays.
function spans.replace(raw: string, places: { Place }): string
	local locate = locator(raw)
	local pieces: { string } = {}
	local copied = 1
	for _, place in places do
		local from, ending = locate(place.start)
		local to = locate(place.start + #place.old)
		table.insert(pieces, string.sub(raw, copied, from - 1))
		if ending then
			local old_lines = string.split(place.old, "\n")
			local new_lines = string.split(spans.with_lf(place.new), "\n")
			table.insert(pieces, with_endings(string.sub(raw, from, to - 1), old_lines, new_lines, ending))
		else
			table.insert(pieces, place.new)
		end
		copied = to
	end
	table.insert(pieces, string.sub(raw, copied))
	return table.concat(pieces)
end

return spans
