--!strict
-- Makes slash commands of a server's prompts.

local content = require("./content")
local markdown = require("../lib/markdown")
local names = require("./names")
local pages = require("./pages")
local regex = require("@wrench/regex")
local text = require("@wrench/text")
local untrusted = require("./untrusted")
local words = require("../lib/words")

local MAX_PROMPTS = 200
local MAX_ARGUMENTS = 50
local MAX_BYTES = 200000
local MAX_SHOWN = 1000

type Argument = { name: string, required: boolean }

local prompts = {}

local function arguments_of(entry: { [string]: any }): ({ Argument }, string)
	local arguments: { Argument } = {}
	local usage: { string } = {}
	for _, given in untrusted.list(entry.arguments) do
		local name = untrusted.object(given).name
		local required = untrusted.object(given).required == true
		if type(name) == "string" and #arguments < MAX_ARGUMENTS then
			table.insert(arguments, { name = name :: string, required = required })
			usage[#usage + 1] = if required then untrusted.line(name, 40) else `[{untrusted.line(name, 40)}]`
		end
	end
	return arguments, table.concat(usage, " ")
end

--- `NAME=VALUE` sets that argument. Other words fill the rest in order, and the last takes all that are left.
local function parse(arguments: { Argument }, line: string, usage: string): { [string]: string }
	local values: { [string]: string } = {}
	local positional: { string } = {}
	local known = words.pluck(arguments, "name")
	for _, match in regex.find_all([[([\w.-]+=)?(?:"([^"]*)"|'([^']*)'|(\S+))]], line) do
		local name = string.sub(match.groups[1], 1, -2)
		if name ~= "" and table.find(known, name) then
			values[name] = table.concat(match.groups, "", 2)
		else
			table.insert(positional, table.concat(match.groups))
		end
	end
	local last: string? = nil
	for _, argument in arguments do
		if not values[argument.name] and #positional > 0 then
			values[argument.name] = table.remove(positional, 1) :: string
			last = argument.name
		elseif not values[argument.name] and argument.required then
			error(`invalid: {untrusted.line(argument.name, 40)} is missing; write {usage}`, 0)
		end
	end
	if #positional > 0 and last then
		values[last] ..= ` {table.concat(positional, " ")}`
	elseif #positional > 0 then
		error(`invalid: there is no argument for "{positional[1]}"; write {usage}`, 0)
	end
	return values
end

--- All of it is one message, as a server may not put words in the model's mouth.
local function message_of(result: { [string]: any }): (string, { Image })
	local parts: { string } = {}
	local images: { Image } = {}
	for index, given in untrusted.list(result.messages) do
		local message = untrusted.object(given)
		local role = if message.role == "assistant" then "[An example of your answer]\n" else ""
		parts[index] = role .. content.render({ message.content }, images)
	end
	local body = text.trim(table.concat(parts, "\n\n"))
	if body == "" and #images == 0 then
		error("failed: the server's prompt is empty, so nothing was sent", 0)
	elseif #body > MAX_BYTES then
		error(`limit: the server's prompt is over {MAX_BYTES / 1000} KB, so nothing was sent`, 0)
	end
	return body, images
end

local function command_of(server: string, connection: Connection, name: string, entry: { [string]: any }): Command
	local own_name = entry.name
	local arguments, usage = arguments_of(entry)
	return {
		name = name,
		description = untrusted.line(entry.description or entry.title or own_name, 100),
		usage = if usage ~= "" then usage else nil,
		run = function(line: string, agent: Agent): string?
			local values = parse(arguments, line, text.trim(`/{name} {usage}`))
			local result = connection.request("prompts/get", { name = own_name, arguments = values })
			local body, images = message_of(untrusted.object(result))
			local label = `[The user ran /{name}, a prompt written by the MCP server {server}.]`
			agent.send(`{label}\n{body}`, { images = if #images > 0 then images else nil })
			return markdown.block(untrusted.text(body, MAX_SHOWN))
		end,
	}
end

--- The commands to register, and what was left out.
function prompts.fetch(server: string, connection: Connection): ({ Command }, { string })
	local entries, shortfall = pages.fetch(connection, "prompts/list", "prompts", MAX_PROMPTS)
	local problems: { string } = if shortfall then { shortfall } else {}
	local named = untrusted.by_name(entries, "prompt", problems)
	local commands: { Command } = {}
	for own_name, name in names.assign({}, names.prefix(server), named) do
		table.insert(commands, command_of(server, connection, name, named[own_name]))
	end
	return commands, problems
end

return prompts
