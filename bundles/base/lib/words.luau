--!strict
-- The words after a slash command, and those that it shows.

local text = require("@wrench/text")

local words = {}

--- The first word, and the rest.
function words.split(line: string): (string, string)
	local first, rest = string.match(text.trim(line), "^(%S*)%s*(.*)$")
	return first or "", rest or ""
end

--- The words that are complete, while the user types the next.
function words.finished(line: string): { string }
	local finished: { string } = {}
	for word in string.gmatch(line, "(%S+)%s") do
		table.insert(finished, word)
	end
	return finished
end

--- The start of a text, on one line.
function words.gist(content: string, bytes: number): string
	return text.excerpt((string.gsub(text.trim(content), "%s+", " ")), bytes)
end

--- Such as "1 turn" and "2 turns".
function words.counted(count: number, noun: string): string
	return `{count} {noun}{if count == 1 then "" else "s"}`
end

--- One field of each item.
function words.pluck(items: { any }, field: string): { string }
	local values: { string } = {}
	for index, item in items do
		values[index] = item[field]
	end
	return values
end

--- The item whose `field` is `word`. Otherwise raises, with the nearest one or with `hint`.
function words.pick(items: { any }, field: string, word: string, noun: string, hint: string): any
	local known = words.pluck(items, field)
	local index = table.find(known, word)
	if not index then
		local nearest = text.nearest(word, known)
		error(`not_found: there is no {noun} "{word}"; {if nearest then `did you mean "{nearest}"?` else hint}`, 0)
	end
	return items[index]
end

return words
