--!strict
-- Cuts the API's definitions file into topics, types and libraries.

local text = require("@wrench/text")

export type Topic = { name: string, title: string, body: string }
export type Type = { name: string, topic: Topic, body: string }
export type Definitions = {
	topics: { Topic },
	types: { Type },
	events: { string },
	--- From "json" to the name of its type.
	libraries: { [string]: string },
}

local definitions = {}

function definitions.parse(source: string): Definitions
	local parsed: Definitions = { topics = {}, types = {}, events = {}, libraries = {} }
	local topic: Topic? = nil
	-- Blank lines part one type, with its comment, from the next; one inside a type is followed by an indent.
	local spaced = string.gsub(table.concat(text.lines(source), "\n"), "\n\n(%S)", "\0%1")
	for _, block in string.split(spaced, "\0") do
		local name, title, rest = string.match(block, "^%-%- ## (%S+): ([^\n]*)\n?(.*)$")
		if name and title and rest then
			local opened: Topic = { name = name, title = title, body = rest }
			table.insert(parsed.topics, opened)
			topic = opened
		elseif topic then
			topic.body ..= if topic.body == "" then block else `\n\n{block}`
			local defined = string.match(`\n{block}`, "\nexport type (%w+)")
			if defined then
				table.insert(parsed.types, { name = defined, topic = topic, body = block })
			end
		end
	end
	for event in string.gmatch(source, "\n%-%- (%l+/[%l-]+)  ") do
		table.insert(parsed.events, event :: string)
	end
	for library, name in string.gmatch(source, '%["@wrench/(%w+)"%]: (%w+)') do
		parsed.libraries[library :: string] = name :: string
	end
	return parsed
end

--- The types that `body` uses but does not define.
function definitions.mentioned(parsed: Definitions, body: string): { Type }
	local code = string.gsub(body, "%-%-%-[^\n]*", "")
	local found: { Type } = {}
	for _, candidate in parsed.types do
		local word = `%f[%w]{candidate.name}%f[%W]`
		if string.find(code, word) and not string.find(code, `export type {word}`) then
			table.insert(found, candidate)
		end
	end
	return found
end

return definitions
