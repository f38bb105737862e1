--!strict
-- A command for each tool of the catalogue. They need no model, and pass the gate and the ledger like any call.
-- This row waits for no other, so that a fault elsewhere is reported and the words are not taken for a prompt.

local arguments = require("./arguments")
local definitions = require("../tools/definitions")
local json = require("@wrench/json")
local print_facts = require("./print_facts")

local function kind_of(schema: any): string
	local kind = if type(schema.type) == "table" then (schema.type :: any)[1] else schema.type
	return if kind == "array" and schema.type ~= "array" then "json" else kind
end

local function usage_of(tool: definitions.Definition, options: { [string]: string }): string
	local parts: { string } = {}
	local flags: { string } = {}
	for index, key in tool.positional do
		local word = string.upper(key) .. (if kind_of(tool.properties[key]) == "array" then "..." else "")
		parts[index] = if table.find(tool.required, key) then word else `[{word}]`
	end
	for name in options do
		table.insert(flags, `[--{name} {string.upper(string.match(name, "%w+$") or name)}]`)
	end
	table.sort(flags)
	return table.concat(table.move(flags, 1, #flags, #parts + 1, parts), " ")
end

local function collect(tool: definitions.Definition, words: { string }, options: any): { [string]: any }
	local args = {}
	for name, value in options do
		args[string.gsub(name, "-", "_")] = if name == "json" then nil else value
	end
	for index, word in words do
		local key = tool.positional[math.min(index, #tool.positional)]
		local kind = key and kind_of(tool.properties[key])
		if kind == "array" then
			args[key] = args[key] or {}
			table.insert(args[key], word)
		elseif index <= #tool.positional then
			args[key] = arguments.convert(string.upper(key), kind, word)
		else
			arguments.refuse(`"{word}" is one word too many`)
		end
	end
	for _, key in tool.required do
		if args[key] == nil then
			arguments.refuse(`{if table.find(tool.positional, key) then string.upper(key) else `--{key}`} is missing`)
		end
	end
	return args
end

local function register(ctx: Context, tool: definitions.Definition)
	local options: { [string]: string } = {}
	for key, schema in tool.properties do
		if not table.find(tool.positional, key) then
			options[string.gsub(key, "_", "-")] = kind_of(schema)
		end
	end
	arguments.register(ctx, {
		name = tool.command or tool.name,
		description = string.match(tool.description, "^(.-)%.%s") or string.sub(tool.description, 1, -2),
		usage = usage_of(tool, options),
		options = options,
		run = function(words: { string }, given: any): number
			local answer = ctx.tools.call(`avalanche_{tool.name}`, collect(tool, words, given))
			print_facts(ctx, json.decode(answer, { keep_nulls = true }), given)
			return 0
		end,
	})
end

local plugin: Plugin = {
	name = "avalanche-commands",
	description = "Commands that read a chain without a model.",
	inject = { "app", "commands", "tools", "ui" },
	permissions = { tools = { "avalanche_*" } },
	apply = function(ctx: Context)
		for _, tool in definitions do
			register(ctx, tool)
		end
	end,
}

return plugin
