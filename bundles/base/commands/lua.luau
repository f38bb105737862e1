--!strict

local markdown = require("../lib/markdown")

local SERVICES =
	{ "agents", "app", "commands", "exec", "fs", "http", "llm", "plugins", "prompt", "session", "store", "tools", "ui" }

local MAX_DEPTH = 4
local MAX_WIDTH = 80

local function inspect(value: any, depth: number): string
	if type(value) == "string" and depth > 0 then
		return (string.gsub(string.format("%q", value), "\\\n", "\\n"))
	elseif type(value) ~= "table" then
		return if type(value) == "function" then "function" else tostring(value)
	elseif type(getmetatable(value) :: any) == "string" then
		-- A handle, such as ctx or an agent, has no keys to list.
		return `<{value}>`
	elseif depth >= MAX_DEPTH then
		return "{ … }"
	end

	local items: { string } = {}
	local fields: { string } = {}
	for key, item in pairs(value) do
		if key == #items + 1 then
			table.insert(items, inspect(item, depth + 1))
		else
			table.insert(fields, `{key} = {inspect(item, depth + 1)}`)
		end
	end
	table.sort(fields)
	table.move(fields, 1, #fields, #items + 1, items)

	local flat = table.concat(items, ", ")
	if #flat <= MAX_WIDTH then
		return if flat == "" then "{}" else `\{ {flat} }`
	end
	local indent = string.rep("  ", depth)
	return `\{\n{indent}  {table.concat(items, `,\n{indent}  `)}\n{indent}}`
end

local function show(...: any): string
	local shown: { string } = {}
	for index = 1, select("#", ...) do
		shown[index] = inspect((select(index, ...)), 0)
	end
	return table.concat(shown, "  ")
end

local function evaluate(ctx: Context, agent: Agent, code: string): string?
	local started = false
	local globals: { [string]: any } = {
		ctx = ctx,
		agent = agent,
		print = function(...: any)
			ctx.ui.print(show(...), "text")
		end,
		_started = function()
			started = true
		end,
	}
	-- `started` tells code that is no expression from an expression that raised, which must not run twice.
	local ok, shown = pcall(function()
		return show(ctx.eval(`_started() return {code}`, globals))
	end)
	if not started then
		shown = show(ctx.eval(code, globals))
	elseif not ok then
		error(shown, 0)
	end
	return if shown == "" then nil else markdown.block(shown)
end

local plugin: Plugin = {
	name = "command-lua",
	description = "/lua, for trying the plugin API.",
	inject = SERVICES,
	permissions = {
		read = "session",
		write = "session",
		exec = "session",
		net = "session",
		tools = "session",
		steer = true,
	},
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "lua",
			description = "Run Luau with ctx and agent, and show its value",
			usage = "CODE",
			run = function(code: string, agent: Agent): string?
				if code == "" then
					error('invalid: give some code, as in /lua ctx.fs.stat("README.md")', 0)
				end
				return evaluate(ctx, agent, code)
			end,
			complete = function(): { string }
				local names = { "agent." }
				for _, service in SERVICES do
					table.insert(names, `ctx.{service}.`)
				end
				return names
			end,
		})
	end,
}

return plugin
