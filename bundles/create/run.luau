--!strict
-- run_lua: runs a script in a VM of its own, where tools are functions.

local excerpt = require("./excerpt")
local hash = require("@wrench/hash")
local json = require("@wrench/json")
local text = require("@wrench/text")

type Config = { timeout: number, max_calls: number, max_bytes: number }

local MAX_PARALLEL = 8
local MAX_PRINTS = 100000

--- `print(tools.edit(...))` passes the tool's data along with its text, unasked. `results` has the hashes of such texts.
local function format_values(results: { [string]: boolean }, ...: any): string
	local count = select("#", ...)
	if count >= 2 then
		local result, data = select(count - 1, ...)
		if type(result) == "string" and (data == nil or type(data) == "table") and results[hash.sha256(result)] then
			count -= 1
		end
	end
	local words: { string } = {}
	for index = 1, count do
		local value = select(index, ...)
		words[index] = if type(value) == "table" then json.encode(value) else tostring(value)
	end
	return table.concat(words, " ")
end

local function cut(content: string, bytes: number): string
	if #content <= bytes then
		return content
	end
	return `{text.head(content, bytes)}\n[{#content - bytes} more bytes were cut; return less]`
end

local function all(ctx: Context, tasks: any): { any }
	if type(tasks) ~= "table" then
		error("invalid: all takes a list of functions, as in all({ function() ... end })", 0)
	end
	for index, task in pairs(tasks) do
		if type(task) ~= "function" or type(index) ~= "number" then
			error(`invalid: all takes a list of functions, and item {index} is a {type(task)}`, 0)
		end
	end
	local results: { any } = json.array(table.create(#tasks, false))
	local taken = 0
	local function work()
		while taken < #tasks do
			taken += 1
			local index = taken
			results[index] = tasks[index]() or false
		end
	end
	ctx.all(table.create(MAX_PARALLEL, work))
	return results
end

--- Luau says no more of a missing tool than that nil was called.
local function unknown_tool(message: string, source: string, names: { string }): string?
	for name in string.gmatch(if string.find(message, "a nil value") then source else "", "%f[%w_]tools%.([%w_]+)") do
		if not table.find(names, name :: string) then
			local nearest = text.nearest(name :: string, names)
			return `This agent has no tool "{name}"{if nearest then `; did you mean "{nearest}"?` else "."}`
		end
	end
	return nil
end

local function run_script(call: Call, config: Config, source: string): (string, any)
	local ctx = call.ctx
	local calls = 0
	local prints = 0
	local printed = ""
	local results: { [string]: boolean } = {}

	local function call_tool(name: string, args: any): (string, any)
		if type(name) ~= "string" or args ~= nil and type(args) ~= "table" then
			error(
				'invalid: a tool takes one table, as in tools.read({ path = "a" }) or call("read", { path = "a" })',
				0
			)
		elseif name == call.name then
			error("invalid: a script cannot start another; use a function", 0)
		elseif calls >= config.max_calls then
			error(`limit: a script makes at most {config.max_calls} calls; split the work`, 0)
		end
		calls += 1
		call.progress(`call {calls}: {name}`)
		local ok, result, data = pcall(ctx.tools.call, name, args)
		if not ok then
			-- Only a failure with a prefix is given the script's line.
			error(if string.match(result, "^[%l_]+: ") then result else `failed: {name}: {result}`, 0)
		end
		results[hash.sha256(result)] = true
		return result, data
	end

	local tools: { [string]: any } = {}
	local names: { string } = {}
	for index, tool in ctx.tools.list({ parameters = false }) do
		names[index] = tool.name
		tools[tool.name] = function(args: any): (string, any)
			return call_tool(tool.name, args)
		end
	end
	local globals: { [string]: any } = {
		call = call_tool,
		tools = tools,
		all = function(tasks: any): { any }
			return all(ctx, tasks)
		end,
		print = function(...: any)
			prints += 1
			if prints > MAX_PRINTS then
				error(`limit: a script prints at most {MAX_PRINTS} lines; look for an endless loop`, 0)
			elseif #printed <= config.max_bytes then
				printed ..= `{format_values(results, ...)}\n`
			end
		end,
	}
	local ok, result = pcall(ctx.timeout, config.timeout, function(): string
		return format_values(results, ctx.eval(source, globals))
	end)

	if #printed > config.max_bytes then
		printed = `{text.head(printed, config.max_bytes)}\n[the rest of what it printed was cut]\n`
	end
	local summary = `{calls} {if calls == 1 then "call" else "calls"}`
	if ok then
		local output = printed .. cut(result, config.max_bytes)
		return if output == "" then `[it made {summary}, and returned nothing]` else output, { summary = summary }
	end
	local parts = { printed .. tostring(result) }
	parts[2] = excerpt.around_error(tostring(result), "script.luau", source)
	parts[#parts + 1] = unknown_tool(tostring(result), source, names)
	if calls > 0 then
		table.insert(parts, `It had made {summary}, and nothing was undone.`)
	end
	return table.concat(parts, "\n\n"), { error = true, summary = summary }
end

local plugin: Plugin = {
	name = "tool-run-lua",
	description = "The run_lua tool.",
	inject = { "tools" },
	permissions = { tools = "session" },
	config = {
		type = "object",
		properties = {
			timeout = { type = "integer", minimum = 1, default = 300000, description = "Milliseconds for a script" },
			max_calls = { type = "integer", minimum = 0, default = 500 },
			max_bytes = {
				type = "integer",
				minimum = 100,
				default = 30000,
				description = "For what it prints, and for what it returns",
			},
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: Config)
		ctx.tools.register({
			name = "run_lua",
			description = "Run a throw-away Luau script, to make many tool calls in one step and see only what it "
				.. 'returns or prints. tools.NAME(args), as in tools.read({path="a"}), returns the text or raises; '
				.. "all({fn,...}) runs functions side by side. No io or ctx.",
			parameters = {
				type = "object",
				properties = { source = { type = "string" } },
				required = { "source" },
				additionalProperties = false,
			},
			run = function(args: { source: string }, call: Call)
				return run_script(call, config, args.source)
			end,
		})
	end,
}

return plugin
