--!strict
-- The plugin, and /mcp. Each server has a supervisor, which keeps one connection to it at a time.

local markdown = require("../lib/markdown")
local status = require("./status")
local supervisor = require("./supervisor")
local words = require("../lib/words")

type Supervisor = supervisor.Supervisor

local EXAMPLE = markdown.block('[mcp.NAME]\ncommand = "PROGRAM"\nargs = []', "toml")

local function find_server(agent: Agent, name: string): Supervisor
	return words.pick(supervisor.list(agent), "name", name, "MCP server", "/mcp lists them")
end

local function reconnect(agent: Agent, name: string): string
	if name == "" then
		error("invalid: name a server, as in /mcp reconnect NAME", 0)
	end
	local server = find_server(agent, name)
	supervisor.reconnect(server)
	return status.headline(server)
end

local function run(line: string, agent: Agent): string?
	local first, rest = words.split(line)
	if first == "reconnect" then
		return reconnect(agent, rest)
	elseif first ~= "" then
		return status.detail(find_server(agent, line))
	end
	local servers = supervisor.list(agent)
	if #servers > 0 then
		return status.overview(servers)
	end
	local config = markdown.code(`{agent.ctx.paths.wrench_home}/config.toml`)
	return `No MCP server is declared. Add one to {config}:\n\n{EXAMPLE}`
end

local function complete(line: string, agent: Agent): { string }
	local finished = words.finished(line)
	local candidates = words.pluck(supervisor.list(agent), "name")
	if #finished == 0 then
		table.insert(candidates, "reconnect")
	elseif #finished > 1 or finished[1] ~= "reconnect" then
		return {}
	end
	return candidates
end

local plugin: Plugin = {
	name = "mcp",
	description = "Makes tools and commands of what the declared MCP servers offer.",
	inject = { "mcp", "tools", "commands", "prompt", "ui" },
	permissions = { mcp = true, steer = true },
	config = {
		type = "object",
		properties = {
			schema_bytes = { type = "integer", minimum = 0, default = 24000 },
			instruction_bytes = { type = "integer", minimum = 0, default = 2000 },
			list_timeout = { type = "integer", minimum = 1, default = 30000 },
			restarts = { type = "integer", minimum = 0, maximum = 10, default = 3 },
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: supervisor.Config)
		ctx.mcp.each(function(server_ctx: Context, server: Server)
			supervisor.start(server_ctx, server, config)
		end)

		ctx.commands.register({
			name = "mcp",
			description = "Show the MCP servers, or one with its tools and log, or reconnect one",
			usage = "[NAME | reconnect NAME]",
			during_turn = { "" },
			run = run,
			complete = complete,
		})
	end,
}

return plugin
