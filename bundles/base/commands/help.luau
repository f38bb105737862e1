--!strict

local markdown = require("../lib/markdown")
local words = require("../lib/words")

type Listed = { name: string, description: string, usage: string?, plugin: string, fallback: boolean? }

local help = {}

local function run(ctx: Context, line: string): string
	local name = words.split(line)
	local commands: { Listed } = ctx.commands.list()
	table.sort(commands, function(a: Listed, b: Listed): boolean
		return a.name < b.name
	end)
	if name ~= "" then
		commands = { words.pick(commands, "name", (string.gsub(name, "^/", "")), "command", "/help lists them") }
	end

	local rows: { { string } } = {}
	for _, command in commands do
		local usage = if command.usage then `/{command.name} {command.usage}` else `/{command.name}`
		rows[#rows + 1] = { markdown.code(usage), markdown.plain(command.description) }
	end
	return markdown.table({ "Command", "What it does" }, rows)
		.. "\n\nAnything else goes to the model. Tab completes, Ctrl-C stops the turn, and Ctrl-D quits."
end

local function complete(ctx: Context): { string }
	return words.pluck(ctx.commands.list(), "name")
end

function help.register(ctx: Context)
	ctx.commands.register({
		name = "help",
		description = "List the commands",
		usage = "[NAME]",
		during_turn = true,
		run = function(line: string): string?
			return run(ctx, line)
		end,
		complete = function(): { string }
			return complete(ctx)
		end,
	})
end

return help
