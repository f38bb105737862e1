--!strict
-- How a message names a file: `@path`, or `@"a path"`, in which `\"` is a quote.

local regex = require("@wrench/regex")

local MENTION = [[(?:^|[\s(\[，、：（])@(?:"((?:\\"|[^"\n])+)"|([^\s，。、；：！？（）]+))]]
local ATTACHMENT = [[\n\n(?:<file path="|\[@[^\n]+ is (?:not )?attached)]]
local NEEDS_QUOTES = [[[\s，。、；：！？（）]|^"]]

local mention = {}

--- What follows each `@`. Unless it was quoted, it may end in the sentence's punctuation.
function mention.find_all(message: string): { string }
	local found: { string } = {}
	for index, match in regex.find_all(MENTION, message) do
		local quoted = string.gsub(match.groups[1], '\\"', '"')
		found[index] = quoted .. match.groups[2]
	end
	return found
end

--- The message as it was typed, without the files that were attached after it.
function mention.without_attachments(message: string): string
	local attached = regex.find(ATTACHMENT, message)
	local typed = if attached then string.sub(message, 1, attached.start - 1) else message
	return if #mention.find_all(typed) > 0 then typed else message
end

function mention.write(path: string): string
	if not regex.test(NEEDS_QUOTES, path) then
		return `@{path}`
	end
	local escaped = string.gsub(path, '"', '\\"')
	return `@"{escaped}"`
end

return mention
