--!strict
-- Typographic quotes, which models mix up with plain ones.

local regex = require("@wrench/regex")

local SINGLE = "['‘’]"
local DOUBLE = '["“”]'
local ANY = `{SINGLE}|{DOUBLE}`
local PLAIN: { [string]: string } = { ["‘"] = "'", ["’"] = "'", ["“"] = '"', ["”"] = '"' }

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

--- The marks that cannot be taken at their word, since `old` has them where the file has others.
local function doubtful_marks(found_marks: { string }, old_marks: { string }): { [string]: boolean }
	local doubtful: { [string]: boolean } = {}
	for index, mark in old_marks do
		if mark ~= found_marks[index] and PLAIN[mark] then
			for typographic in PLAIN do
				doubtful[typographic] = true
			end
		elseif mark ~= found_marks[index] then
			doubtful[mark] = true
		end
	end
	return doubtful
end

local function shared_start(a: string, b: string): number
	local length = 0
	while length < #a and string.byte(a, length + 1) == string.byte(b, length + 1) do
		length += 1
	end
	return length
end

--- Gives `new` the quotes of `found`. Nil if it adds, drops or may have moved a mark whose style is in doubt:
--- the wrong one would end a string literal, or change its text.
function quotes.fit(found: string, old: string, new: string): string?
	local found_marks = quotes_in(found)
	local old_marks = quotes_in(old)
	local doubtful = doubtful_marks(found_marks, old_marks)
	local change_start = shared_start(old, new) + 1
	local change_stop = #new - shared_start(string.reverse(old), string.reverse(new))
	local has_doubtful = false
	for _, match in regex.find_all(ANY, new) do
		if doubtful[match.text] and match.stop >= change_start and match.start <= change_stop then
			return nil
		end
		has_doubtful = has_doubtful or doubtful[match.text] == true
	end
	if not has_doubtful then
		return new
	elseif table.concat(quotes_in(new)) ~= table.concat(old_marks) then
		return nil
	end
	local index = 0
	local fitted = string.gsub(quotes.plain(new), "['\"]", function(): string
		index += 1
		return found_marks[index]
	end)
	return fitted
end

return quotes
