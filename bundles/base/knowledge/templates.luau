--!strict
-- Markdown files as slash commands.

local document = require("./document")
local path = require("@wrench/path")
local regex = require("@wrench/regex")
local shipped_templates = require("./shipped_templates")
local text = require("@wrench/text")

local MAX_BYTES = 64000
local MAX_DESCRIPTION = 100

type Names = { [string]: boolean }

local templates = {}

local function split(line: string): { string }
	local arguments: { string } = {}
	for index, match in regex.find_all([["([^"]*)"|'([^']*)'|(\S+)]], line) do
		arguments[index] = table.concat(match.groups)
	end
	return arguments
end

--- In one pass, so that a `$1` that the user typed stays text.
local function expand(body: string, line: string): string
	local arguments = split(line)
	local has_place = false
	local expanded = string.gsub(body, "%$(%w+)", function(name: string): string
		if name ~= "ARGUMENTS" and not string.match(name, "^[1-9]$") then
			return `${name}`
		end
		has_place = true
		return if name == "ARGUMENTS" then line else arguments[tonumber(name) :: number] or ""
	end)
	return if has_place or line == "" then expanded else `{expanded}\n\n{line}`
end

local function sender(body: string): (line: string, agent: Agent) -> string?
	return function(line: string, agent: Agent): string?
		agent.send(expand(body, line))
		return nil
	end
end

local function register(ctx: Context, file: string, taken: Names)
	local name = string.sub(path.basename(file), 1, -4)
	if taken[name] then
		return
	end
	for _, command in ctx.commands.list() do
		if command.name == name and not command.fallback then
			error(`exists: /{name} is a command of {command.plugin}; rename the file`, 0)
		end
	end

	local content, is_cut = document.read(ctx.fs, file, MAX_BYTES)
	local fields, body = document.split(content)
	if is_cut or body == "" then
		error(`invalid: a template has some text, and at most {MAX_BYTES} bytes`, 0)
	end
	ctx.commands.register({
		name = name,
		description = text.head(fields.description or string.match(body, "[^\n]*") or "", MAX_DESCRIPTION),
		usage = fields["argument-hint"],
		fallback = true,
		from_user = true,
		run = sender(body),
	})
	taken[name] = true
end

--- The first file of a name wins.
function templates.register(ctx: Context, files: { string }, warn: (problem: string) -> ())
	local taken: Names = {}
	for _, file in files do
		local ok, problem = pcall(register :: (Context, string, Names) -> ...any, ctx, file, taken)
		if not ok then
			warn(`{file} is skipped: {problem}`)
		end
	end
end

function templates.register_shipped(ctx: Context)
	for _, template in shipped_templates do
		ctx.commands.register({
			name = template.name,
			description = template.description,
			usage = template.usage,
			fallback = true,
			run = sender(template.body),
		})
	end
end

return templates
