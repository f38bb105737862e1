--!strict
-- What the model is told of the deferred tools, in a bounded space however many there are.

local text = require("@wrench/text")
local wildcard = require("../lib/wildcard")

local MAX_SUMMARY = 70
local MAX_DESCRIBED = 40
local MAX_NAMED = 150
local MAX_FAMILIES = 30
local MAX_FOUND = 40

type Family = { prefix: string, tools: { ToolInfo } }

local tool_index = {}

local function entry(tool: ToolInfo): string
	local line = string.gsub(text.trim(text.head(tool.description, 4 * MAX_SUMMARY)), "%s+", " ")
	local clause = string.match(line, "^(.-)[.:;] ") or string.gsub(line, "%.$", "")
	return `{tool.name}: {text.excerpt(clause, MAX_SUMMARY)}`
end

--- Tools that share a prefix such as `mcp__docs__`. The smallest come first, so a large one costs only its own detail.
local function families_of(tools: { ToolInfo }): { Family }
	local families: { Family } = {}
	local by_prefix: { [string]: Family } = {}
	for _, tool in tools do
		local prefix = string.match(tool.name, "^%w+__.-__") or ""
		if not by_prefix[prefix] then
			by_prefix[prefix] = { prefix = prefix, tools = {} }
			table.insert(families, by_prefix[prefix])
		end
		table.insert(by_prefix[prefix].tools, tool)
	end
	table.sort(families, function(a: Family, b: Family): boolean
		return if #a.tools == #b.tools then a.prefix < b.prefix else #a.tools < #b.tools
	end)
	return families
end

function tool_index.describe(tools: { ToolInfo }): string?
	local lines = { "More tools, to load with load_tools before use:" }
	local count = 0
	local counted = 0
	for _, family in families_of(tools) do
		count += #family.tools
		if count <= MAX_NAMED then
			for _, tool in family.tools do
				table.insert(lines, if count <= MAX_DESCRIBED then entry(tool) else tool.name)
			end
		elseif counted < MAX_FAMILIES then
			counted += 1
			table.insert(lines, `{family.prefix}*: {#family.tools} tools`)
		end
	end
	if count > MAX_DESCRIBED then
		table.insert(
			lines,
			`To search all {count} by name and description, give load_tools a pattern, such as "*issue*".`
		)
	end
	return if count > 0 then table.concat(lines, "\n") else nil
end

--- The tools whose name, or else name and description, start as `pattern` says. `*` is any text.
function tool_index.search(tools: { ToolInfo }, pattern: string): string
	local start = `{text.lower(pattern)}*`
	local found: { ToolInfo } = {}
	local by_description: { ToolInfo } = {}
	for _, tool in tools do
		if wildcard(start, string.lower(tool.name)) then
			table.insert(found, tool)
		elseif wildcard(start, text.lower(`{tool.name} {tool.description}`)) then
			table.insert(by_description, tool)
		end
	end
	table.move(by_description, 1, #by_description, #found + 1, found)
	if #found == 0 then
		return `No tool matches {pattern}; try fewer or shorter words.`
	end
	local lines = { `These match {pattern}; load them by name:` }
	for position = 1, math.min(#found, MAX_FOUND) do
		table.insert(lines, entry(found[position]))
	end
	if #found > MAX_FOUND then
		table.insert(lines, `[{#found - MAX_FOUND} more; narrow the pattern]`)
	end
	return table.concat(lines, "\n")
end

return tool_index
