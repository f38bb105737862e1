--!strict
-- Shows a model the line that an error names, since it cannot count the lines of what it wrote.

local regex = require("@wrench/regex")
local text = require("@wrench/text")

local NEIGHBOURS = 2
local MAX_LINE = 200

local excerpt = {}

--- The line of `file` that `message` names, with its neighbours. Of several, the last is where it began.
function excerpt.around_error(message: string, file: string, source: string): string?
	local places = regex.find_all(`(?:^|\\s){regex.escape(file)}:(\\d+):`, message)
	local place: RegexMatch? = places[#places]
	local lines = text.lines(source)
	if not place or #lines == 0 then
		return nil
	end
	-- A missing `end` is reported past the last line.
	local at = math.clamp(tonumber(place.groups[1]) or 1, 1, #lines)
	local shown = { `{file}:` }
	for number = math.max(1, at - NEIGHBOURS), math.min(#lines, at + NEIGHBOURS) do
		table.insert(shown, `{if number == at then ">" else " "} {number}|{text.head(lines[number], MAX_LINE)}`)
	end
	return table.concat(shown, "\n")
end

return excerpt
