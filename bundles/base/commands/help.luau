--!strict

local markdown = require("../lib/markdown")
local words = require("../lib/words")

type Listed = { name: string, description: string, usage: string?, plugin: string }

local help = {}

function help.run(ctx: Context, line: string): string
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

function help.complete(ctx: Context, _: string): { string }
	return words.pluck(ctx.commands.list(), "name")
end

return help
