--!strict
-- Connects to each server, and again when it has ended.

local foreign = require("./foreign")
local names = require("./names")
local shelf = require("./shelf")
local time = require("@wrench/time")
local visit = require("./visit")

local FIRST_PAUSE = 250
--- A server that has lasted this long has its restarts anew.
local STABLE = 600000
local MAX_REASON = 5000

type Link = {
	ctx: Context,
	server: Server,
	config: any,
	state: "connecting" | "connected" | "restarting" | "failed",
	--- Why it last ended, or did not start.
	reason: string?,
	--- The present one, or else the last, for its log.
	visit: any,
	--- Ends the wait for its tools.
	arrived: Undo,
	stop: Undo,
}

local links: { [string]: Link } = {}
local adopted = 0

local supervisor = {}

local function expect(link: Link)
	link.arrived()
	link.arrived = link.ctx.tools.expect({ `{names.prefix(link.server.name)}*` })
end

--- Returns when the connection is over, with how long it lasted; nil if there was none.
local function attend(link: Link): number?
	local since: number? = nil
	local _, failure = pcall(function(): any
		link.visit = visit.new(link.ctx, link.server, link.config, link.server.connect())
		since = time.now()
		return visit.run(link.visit, function()
			if link.state == "restarting" then
				link.ctx.ui.notify(`MCP server {link.server.name} is back`)
			end
			link.state = "connected"
			link.arrived()
		end)
	end)
	link.reason = foreign.text(string.gsub(tostring(failure), "^%l[%l_]+: ", ""), MAX_REASON)
	return if since then time.now() - since else nil
end

local function supervise(link: Link)
	local name, restarts = link.server.name, 0
	repeat
		local lasted = attend(link)
		restarts = if lasted and lasted > STABLE then 1 else restarts + 1
		-- What never started is most likely declared wrongly, and would only fail again.
		local is_over = restarts > link.config.restarts or (not lasted and link.state == "connecting")
		local cure = if is_over
			then `/mcp reconnect {name} tries again`
			else `restart {restarts} of {link.config.restarts}`
		link.state = if is_over then "failed" else "restarting"
		link.ctx.ui.notify(
			`MCP server {name} {if lasted then "ended" else "did not start"} ({cure}): {link.reason}`,
			"warning"
		)
		if lasted then
			expect(link)
			visit.leave(link.visit)
		end
		if is_over or not lasted then
			link.arrived()
		end
		if not is_over then
			link.ctx.sleep(FIRST_PAUSE * 2 ^ (restarts - 1))
		end
	until is_over
end

local function start(link: Link)
	link.state, link.reason = "connecting", nil
	expect(link)
	link.stop = link.ctx.spawn(function()
		supervise(link)
	end)
end

function supervisor.adopt(ctx: Context, server: Server, config: any)
	local function nothing() end
	local link: Link = {
		ctx = ctx,
		server = server,
		config = config,
		state = "connecting",
		visit = nil,
		arrived = nothing,
		stop = nothing,
	}
	adopted += 1
	local id = tostring(adopted)
	ctx.effect(function()
		links[id] = link
		return function()
			links[id] = nil
			shelf.put(ctx, server.name, {}, 0, config.schema_bytes)
		end
	end)
	-- An editor's server is one session's, and so is this listener.
	ctx.on("mcp/roll-call", function(): any
		return { [id] = true }
	end)
	start(link)
end

--- The servers of the session that the running code works for, by name.
function supervisor.links(ctx: Context): { Link }
	local present: { Link } = {}
	for id in ctx.waterfall("mcp/roll-call", {}) :: { [string]: boolean } do
		present[#present + 1] = links[id]
	end
	table.sort(present, function(a: Link, b: Link): boolean
		return a.server.name < b.server.name
	end)
	return present
end

function supervisor.reconnect(link: Link)
	link.stop()
	expect(link)
	if link.visit then
		visit.leave(link.visit)
	end
	start(link)
end

return supervisor
