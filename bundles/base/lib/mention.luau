--!strict
-- How a message names a file: `@path`, or `@"a path"`, in which `\"` is a quote.

local regex = require("@wrench/regex")

local MENTION = [[(?:^|[\s(\[，、：（])@(?:"((?:\\"|[^"\n])+)"|([^\s，。、；：！？（）]+))]]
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

function mention.write(path: string): string
	if not regex.test(NEEDS_QUOTES, path) then
		return `@{path}`
	end
	local escaped = string.gsub(path, '"', '\\"')
	return `@"{escaped}"`
end

return mention
