--!strict
-- Typographic quotes, which models mix up with plain ones.

local regex = require("@wrench/regex")

local SINGLE = "['‘’]"
local DOUBLE = '["“”]'
local ANY = `{SINGLE}|{DOUBLE}`
local PLAIN = { ["‘"] = "'", ["’"] = "'", ["“"] = '"', ["”"] = '"' }

local quotes = {}

function quotes.plain(content: string): string
	return (string.gsub(content, "\xE2\x80.", PLAIN))
end

--- A regular expression for this text, with its quotes in any style.
function quotes.pattern(content: string): string
	return (string.gsub(regex.escape(quotes.plain(content)), "['\"]", { ["'"] = SINGLE, ['"'] = DOUBLE }))
end

local function quotes_in(content: string): { string }
	local marks: { string } = {}
	for index, match in regex.find_all(ANY, content) do
		marks[index] = match.text
	end
	return marks
end

--- Gives `new` the quotes of `found`, where `old` shows which they are.
function quotes.fit(found: string, old: string, new: string): string
	local found_marks = quotes_in(found)
	local old_marks = table.concat(quotes_in(old))
	if table.concat(found_marks) == old_marks then
		return new
	elseif table.concat(quotes_in(new)) ~= old_marks then
		return if quotes.plain(found) == found then quotes.plain(new) else new
	end
	local index = 0
	local fitted = string.gsub(quotes.plain(new), "['\"]", function(): string
		index += 1
		return found_marks[index]
	end)
	return fitted
end

return quotes
