--!strict
-- Prints facts as an indented outline, or with `--json` as JSON.

local json = require("@wrench/json")

local FIRST = { "network", "name", "address", "id", "hash", "number", "node", "total", "offset", "next_offset" }

local function keys_of(object: { [string]: any }): { string }
	local keys = {}
	for key in object do
		table.insert(keys, key)
	end
	local function rank(key: string): number
		return table.find(FIRST, key) or #FIRST + (if key == "source" then 2 else 1)
	end
	table.sort(keys, function(a: string, b: string): boolean
		return if rank(a) == rank(b) then a < b else rank(a) < rank(b)
	end)
	return keys
end

--- Text from a chain stays on its own line, so that it cannot pass for another fact.
local function outline(lines: { string }, label: string, value: any, indent: string)
	local name = string.gsub(label, "%c", " ")
	if type(value) ~= "table" or next(value) == nil then
		local shown = if type(value) == "string" and not string.find(value, "%c") then value else json.encode(value)
		table.insert(lines, `{indent}{name} {shown}`)
		return
	end
	local heading = #lines + 1
	lines[heading] = indent .. name
	for _, item in ipairs(value) do
		outline(lines, "-", item, `{indent}  `)
	end
	for _, key in if #value == 0 then keys_of(value) else {} do
		outline(lines, `{key}:`, value[key], `{indent}  `)
	end
	if label == "-" then
		lines[heading] ..= string.sub(table.remove(lines, heading + 1) :: string, #indent + 2)
	end
end

local function print_facts(ctx: Context, facts: { [string]: any }, options: { json: boolean? })
	local lines = {}
	for _, key in keys_of(facts) do
		outline(lines, `{key}:`, facts[key], "")
	end
	ctx.ui.print(if options.json then json.encode(facts) else table.concat(lines, "\n"), "text")
end

return print_facts
