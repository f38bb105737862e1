--!strict
-- Words that no prose holds, under which the index files dates and corrections.

local markers = {}

function markers.date(date: string): string
	return `0date{(string.gsub(date, "-", ""))}`
end

--- The final digit keeps the stemmer from changing the id.
function markers.successor(id: string): string
	return `0after{(string.gsub(id, "%W", ""))}0`
end

return markers
