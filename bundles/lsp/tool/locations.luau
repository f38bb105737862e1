--!strict
-- Lists places as grep does: path, line number and the line's text.

local feedback = require("../feedback")
local source = require("../protocol/source")
local text = require("@wrench/text")
local uri = require("../protocol/uri")

local MAX_LISTED = 100
local MAX_LINE = 200

type Place = { file: string, line: number }

local locations = {}

--- Takes one Location, a list of them, or a list of LocationLink. A line is listed once.
local function places_of(answer: any): { Place }
	local places: { Place } = {}
	local seen: { [string]: boolean } = {}
	for _, item in if answer.uri then { answer } else answer do
		local address = item.targetUri or item.uri
		local line: number = (item.targetSelectionRange or item.range).start.line + 1
		local file = uri.to_path(address) or tostring(address)
		if not seen[`{file}:{line}`] then
			seen[`{file}:{line}`] = true
			table.insert(places, { file = file, line = line })
		end
	end
	table.sort(places, function(a: Place, b: Place): boolean
		return if a.file == b.file then a.line < b.line else a.file < b.file
	end)
	return places
end

--- Returns the list, and how many places there are.
function locations.describe(ctx: Context, agent: Agent, answer: any): (string, number)
	local places = places_of(answer or {})
	local files: { [string]: { source.Line } } = {}
	local rows: { string } = {}
	for index = 1, math.min(#places, MAX_LISTED) do
		local place = places[index]
		files[place.file] = files[place.file] or source.lines(source.read(ctx, place.file) or "")
		local line = files[place.file][place.line]
		local code = if line then text.excerpt(text.trim(line.text), MAX_LINE) else ""
		table.insert(rows, `{feedback.short_path(agent, place.file)}:{place.line}: {code}`)
	end
	if #places > MAX_LISTED then
		table.insert(rows, `[and {#places - MAX_LISTED} more]`)
	end
	return table.concat(rows, "\n"), #places
end

return locations
