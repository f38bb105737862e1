--!strict
-- Makes tools of a server's list. Each entry is judged alone.

local content = require("./content")
local json = require("@wrench/json")
local names = require("./names")
local pages = require("./pages")
local resources = require("./resources")
local schema = require("./schema")
local untrusted = require("./untrusted")

local MAX_TOOLS = 1000
local MAX_DESCRIPTION = 4000
local MAX_TOOL_BYTES = 100000
--- Every plugin that lists the tools gets a copy of them.
local MAX_SERVER_BYTES = 2000000

--- `bytes` is the size of the tools' schemas, and `problems` says what was left out.
export type Fetched = { tools: { Tool }, bytes: number, problems: { string } }

--- The calls that wait for a result, by their progress token.
local running: { [string]: { connection: Connection, call: Call } } = {}

local tools = {}

--- A rounded id would name some other thing.
local function require_exact(value: any)
	if untrusted.is_rounded(value) then
		error("invalid: an integer of 2^53 or more cannot be passed on exactly; give it as a string", 0)
	end
	for _, inner in (if type(value) == "table" then value else {}) :: { [any]: any } do
		require_exact(inner)
	end
end

local function invoke(server: string, connection: Connection, name: string, args: any, call: Call): (string, any)
	require_exact(args)
	local token = `{call.agent.id}/{call.id}`
	call.ctx.effect(function()
		running[token] = { connection = connection, call = call }
		return function()
			running[token] = nil
		end
	end)
	local params = { name = name, arguments = args, _meta = { progressToken = token } }
	return content.result(server, untrusted.ask(server, connection, "tools/call", params), call)
end

function tools.progress(connection: Connection, params: { [string]: any })
	local waiting = running[params.progressToken or ""]
	if waiting and waiting.connection == connection and type(params.progress) == "number" then
		local total = if type(params.total) == "number" then ` of {params.total}` else ""
		local message = untrusted.line(params.message, 200)
		waiting.call.progress(if message ~= "" then message else `{params.progress}{total}`)
	end
end

local function tool_of(server: string, connection: Connection, entry: { [string]: any }): Tool
	local own_name = entry.name
	local parameters, originals = schema.convert(entry.inputSchema)
	local description = untrusted.text(entry.description, MAX_DESCRIPTION)
	return {
		name = own_name,
		description = if description ~= "" then description else untrusted.line(entry.title or own_name, 200),
		parameters = parameters,
		keep_nulls = true,
		run = function(args: { [string]: any }, call: Call): (string, any)
			local restored: { [string]: any } = {}
			for name, value in args do
				restored[originals[name] or name] = value
			end
			return invoke(server, connection, own_name, restored, call)
		end,
	}
end

function tools.fetch(ctx: Context, server: Server, connection: Connection): Fetched
	local capabilities = untrusted.capabilities(connection)
	local problems: { string } = {}
	local entries: { any } = {}
	if capabilities.tools then
		entries, problems[1] = pages.fetch(connection, "tools/list", "tools", MAX_TOOLS)
	end
	local prefix = names.prefix(server.name)
	local taken: { [string]: boolean } = {}
	local named = untrusted.by_name(entries, "tool", problems)
	local assigned = names.assign(taken, prefix, named)
	local made: { Tool } = {}
	local total = 0

	local function add(name: string, own_name: string, read_only: boolean, make: () -> Tool)
		local settings = server.settings(own_name)
		if settings.disabled then
			return
		end
		local tool = make()
		local bytes = #name + #tool.description + #json.encode(tool.parameters)
		if bytes > MAX_TOOL_BYTES then
			error(`its schema is over {MAX_TOOL_BYTES / 1000} KB`, 0)
		elseif total + bytes > MAX_SERVER_BYTES then
			error(`the server's schemas are over {MAX_SERVER_BYTES / 1000000} MB; disable some of its tools`, 0)
		end
		tool.name = name
		tool.meta = settings.meta
		tool.read_only = if settings.read_only == nil then read_only else settings.read_only
		total += bytes
		table.insert(made, tool)
	end

	local function try(name: string, own_name: string, read_only: boolean, make: () -> Tool)
		local ok, problem = pcall(add :: any, name, own_name, read_only, make)
		if not ok then
			table.insert(
				problems,
				`the tool {untrusted.line(own_name, 100)} is skipped: {untrusted.line(problem, 300)}`
			)
		end
		-- A long list must neither hold up the other plugins nor spend this one's CPU budget.
		ctx.sleep(0)
	end

	for _, tool in if capabilities.resources then resources.tools(server.name, connection) else {} do
		try(names.claim(taken, prefix, tool.name), tool.name, true, function(): Tool
			return tool
		end)
	end
	for _, entry in entries do
		local name = untrusted.object(entry).name
		if name and named[name] == entry then
			try(assigned[name], name, false, function(): Tool
				return tool_of(server.name, connection, entry)
			end)
		end
	end
	return { tools = made, bytes = total, problems = problems }
end

return tools
