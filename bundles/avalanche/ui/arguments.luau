--!strict
-- A command that works both as `wrench NAME` and as `/NAME`, with options, usage errors and `--json`.

local json = require("@wrench/json")
local shell = require("@wrench/shell")
local text = require("@wrench/text")

local USAGE_ERROR_STATUS = 2

--- `options` maps a name to its JSON type. In a slash command that takes `prose`, quotes are ordinary characters.
type Spec = {
	name: string,
	description: string,
	usage: string,
	options: { [string]: string },
	prose: boolean?,
	run: (words: { string }, options: any, agent: Agent) -> number,
}

local arguments = {}

function arguments.refuse(problem: string): never
	error(`usage: {problem}`, 0)
end

function arguments.convert(name: string, kind: string, word: string): any
	if kind == "string" then
		return word
	elseif kind == "integer" then
		return tonumber(string.match(word, "^%d+$") or "") or arguments.refuse(`{name} takes a whole number`)
	end
	local is_json, value = pcall(json.decode, word, { keep_nulls = true })
	return if is_json then value else arguments.refuse(`{name} takes JSON`)
end

local function parse(given: { string }, kinds: { [string]: string }): ({ string }, any)
	local words = {}
	local options = {}
	local rest = table.clone(given)
	while rest[1] do
		local word = table.remove(rest, 1) :: string
		local name, value = string.match(word, "^%-%-(%a[%w-]*)=(.*)$")
		name = name or string.match(word, "^%-%-(%a[%w-]*)$")
		if not name then
			table.insert(words, word)
			continue
		end
		local kind = if name == "json" or name == "help"
			then "boolean"
			else kinds[name] or arguments.refuse(`there is no option --{name}`)
		if kind == "boolean" then
			options[name] = if value then arguments.refuse(`--{name} takes no value`) else true :: any
		else
			local argument = value or table.remove(rest, 1) or arguments.refuse(`--{name} needs a value`)
			options[name] = arguments.convert(`--{name}`, kind, argument)
		end
	end
	return words, options
end

local function split(line: string, is_prose: boolean?): { string }
	local words = {}
	if is_prose or not string.find(line, "['\"]") then
		for word in string.gmatch(line, "%S+") do
			table.insert(words, word)
		end
		return words
	end
	local parsed = shell.parse(`command {line}`)
	if not parsed or #parsed.commands ~= 1 then
		return arguments.refuse("put JSON and signatures in single quotes, and close each quote")
	end
	return table.move(parsed.commands[1].words, 2, #parsed.commands[1].words, 1, words)
end

function arguments.register(ctx: Context, spec: Spec)
	local brief = text.trim((string.gsub(spec.usage, "%[%-%-.-%] ?", "")))
	local usage = `usage: {text.trim(`{spec.name} {spec.usage}`)} [--json]`

	local function perform(words: () -> { string }, agent: Agent): number
		local ran, status = pcall(function(): number
			local rest, options = parse(words(), spec.options)
			if options.help then
				ctx.ui.print(`{spec.description}.\n{usage}`, "text")
				return 0
			end
			return spec.run(rest, options, agent)
		end)
		if ran then
			return status
		end
		local problem = string.match(tostring(status), "^usage: (.*)") or error(status, 0)
		ctx.ui.notify(`{problem}\n{usage}`, "error")
		return USAGE_ERROR_STATUS
	end

	ctx.app.subcommand({
		name = spec.name,
		description = spec.description,
		run = function(words: { string }, agent: Agent): number?
			return perform(function()
				return words
			end, agent)
		end,
	})
	ctx.commands.register({
		name = spec.name,
		description = spec.description,
		usage = if brief == "" then nil else brief,
		run = function(line: string, agent: Agent): string?
			perform(function()
				return split(line, spec.prose)
			end, agent)
			return nil
		end,
	})
end

return arguments
