--!strict
-- Runs a script of run_lua in a VM of its own, and words its result.

local json = require("@wrench/json")
local text = require("@wrench/text")

type Config = { timeout: number, max_calls: number, max_bytes: number }

local SIDE_BY_SIDE = 8
local MAX_PRINTS = 100000

local function spell(...: any): string
	local words: { string } = {}
	for index = 1, select("#", ...) do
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
	local results: { any }, taken = json.array(table.create(#tasks, false)), 0
	local function work()
		while taken < #tasks do
			taken += 1
			local index = taken
			results[index] = tasks[index]() or false
		end
	end
	ctx.all(table.create(SIDE_BY_SIDE, work))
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

return function(call: Call, config: Config, source: string): (string, any)
	local ctx = call.ctx
	local calls, prints, printed = 0, 0, ""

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
		return result, data
	end

	local tools: { [string]: any }, names: { string } = {}, {}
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
				printed ..= `{spell(...)}\n`
			end
		end,
	}
	local ok, result = pcall(ctx.timeout, config.timeout, function(): string
		return spell(ctx.eval(source, globals))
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
	parts[2] = require("./excerpt")(tostring(result), "script.luau", source)
	parts[#parts + 1] = unknown_tool(tostring(result), source, names)
	if calls > 0 then
		table.insert(parts, `It had made {summary}, and nothing was undone.`)
	end
	return table.concat(parts, "\n\n"), { error = true, summary = summary }
end
