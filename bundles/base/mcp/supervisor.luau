--!strict
-- Connects to a server, and again when it has ended.

local connection = require("./connection")
local names = require("./names")
local time = require("@wrench/time")
local untrusted = require("./untrusted")

local FIRST_RESTART_DELAY = 250
--- A connection that has lasted this long resets the count of restarts.
local STABLE_UPTIME = 600000
local MAX_REASON = 5000

export type Config = connection.Config

type State = "connecting" | "connected" | "restarting" | "failed"

export type Supervisor = {
	--- Ends when the server's declaration changes or goes.
	ctx: Context,
	name: string,
	server: Server,
	config: Config,
	state: State,
	is_removed: boolean,
	--- Closed when the state stops being "connecting".
	settled: Channel,
	--- Why it last ended, or did not start.
	reason: string?,
	--- The present one, or else the last, for its log.
	connection: connection.State?,
	stop_expecting: Undo?,
	stop_task: Undo?,
}

local supervisor = {}

local function stop_expecting(self: Supervisor)
	if self.stop_expecting then
		self.stop_expecting()
	end
end

--- Makes calls to the server's tools wait for them, where they would fail as unknown.
local function expect_tools(self: Supervisor)
	stop_expecting(self)
	self.stop_expecting = self.ctx.tools.expect({ `{names.prefix(self.name)}*` })
end

local function settle(self: Supervisor, state: State)
	self.state = state
	self.settled.close()
end

local function disconnect(self: Supervisor)
	if self.connection then
		expect_tools(self)
		self.connection.close()
	end
end

local function set_reason(self: Supervisor, failure: unknown)
	local message = string.gsub(tostring(failure), "^%l[%l_]+: ", "")
	self.reason = untrusted.text(message, MAX_REASON)
end

--- Returns when the connection is over, with how long it lasted; nil if there was none.
local function run_connection(self: Supervisor): number?
	local ok, opened = pcall(connection.open, self.ctx, self.server, self.config)
	if not ok then
		set_reason(self, opened)
		return nil
	end
	self.connection = opened
	local started = time.now()
	local failure = connection.serve(opened, function()
		if self.state == "restarting" then
			self.ctx.ui.notify(`MCP server {self.name} is back`)
		end
		settle(self, "connected")
		stop_expecting(self)
	end)
	set_reason(self, failure)
	return time.now() - started
end

local function supervise(self: Supervisor)
	local restarts = 0
	while true do
		local uptime = run_connection(self)
		restarts = if uptime and uptime > STABLE_UPTIME then 1 else restarts + 1
		-- What never started is most likely declared wrongly, and would only fail again.
		local never_started = not uptime and self.state == "connecting"
		local gives_up = never_started or restarts > self.config.restarts
		settle(self, if gives_up then "failed" else "restarting")

		local what = if uptime then "ended" else "did not start"
		local hint = if gives_up
			then `/mcp reconnect {self.name} tries again`
			else `restart {restarts} of {self.config.restarts}`
		self.ctx.ui.notify(`MCP server {self.name} {what} ({hint}): {self.reason}`, "warning")

		if uptime then
			disconnect(self)
		end
		if gives_up or not uptime then
			stop_expecting(self)
		end
		if gives_up then
			return
		end
		self.ctx.sleep(FIRST_RESTART_DELAY * 2 ^ (restarts - 1))
	end
end

local function spawn(self: Supervisor)
	expect_tools(self)
	self.stop_task = self.ctx.spawn(function()
		supervise(self)
	end)
end

--- The servers of the agent's session, by name.
function supervisor.list(agent: Agent): { Supervisor }
	local known: { Supervisor } = agent.root.state.servers or {}
	local present: { Supervisor } = {}
	for _, each in known do
		if not each.is_removed then
			table.insert(present, each)
		end
	end
	table.sort(present, function(a: Supervisor, b: Supervisor): boolean
		return a.name < b.name
	end)
	return present
end

function supervisor.start(ctx: Context, server: Server, config: Config)
	local self: Supervisor = {
		ctx = ctx,
		name = server.name,
		server = server,
		config = config,
		state = "connecting",
		is_removed = false,
		settled = ctx.channel(),
	}
	-- An editor's server is one session's, and its `ctx` hears of that session alone.
	ctx.on("session/start", function(event: SessionStart)
		if not event.agent.parent then
			local servers = supervisor.list(event.agent)
			table.insert(servers, self)
			event.agent.state.servers = servers
		end
	end)
	ctx.effect(function()
		return function()
			self.is_removed = true
			self.settled.close()
		end
	end)
	spawn(self)
end

--- Returns once the server has connected, or has failed to.
function supervisor.reconnect(self: Supervisor)
	if self.stop_task then
		self.stop_task()
	end
	disconnect(self)
	if self.state ~= "connecting" then
		self.settled = self.ctx.channel()
	end
	self.state = "connecting"
	self.reason = nil
	spawn(self)
	self.settled.receive()
	if self.is_removed then
		error(`gone: the MCP server {self.name} was changed or removed meanwhile; /mcp lists the servers`, 0)
	end
end

return supervisor
