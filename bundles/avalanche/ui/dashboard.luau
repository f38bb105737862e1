--!strict
-- Tasks, decisions and ledger health: a page of the web interface, and `dashboard`, which serves it alone.

local page = require("./page")
local text = require("@wrench/text")
local time = require("@wrench/time")

local STYLE = require("./style.txt")

local TASKS = 20
local DECISIONS = 50
local REFRESH_SECONDS = 5
--- Verifying reads the whole ledger, so its result is kept for this many times as long as it took.
local CACHE_FACTOR = 10

local function renderer(ctx: Context): () -> string
	local report: any = nil
	local due = 0
	return function(): string
		local started = time.now()
		if started >= due then
			report = ctx.ledger.verify()
			local took = time.now() - started
			due = if took > 500 then started + CACHE_FACTOR * took else 0
		end
		return page.render(report, ctx.ledger.receipts(TASKS), ctx.ledger.entries(DECISIONS))
	end
end

local function answer(render: () -> string, visit: Visit): Served
	if visit.method ~= "GET" then
		return { status = 405, headers = { allow = "GET" }, body = "This page only shows things." }
	elseif visit.path == "/style.css" then
		return { headers = { ["content-type"] = "text/css" }, body = STYLE }
	elseif visit.path ~= "/" then
		return { status = 404, body = "There is no such page." }
	end
	return {
		body = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Avalanche</title>'
			.. '<meta name="viewport" content="width=device-width"><link rel="stylesheet" href="style.css">'
			.. `<meta http-equiv="refresh" content="{REFRESH_SECONDS}"><h1>Avalanche</h1>{render()}</html>`,
	}
end

local function port_of(line: string): (boolean, number?)
	local port = tonumber(string.match(line, "^%d+$") or "")
	return line == "" or port ~= nil and port <= 65535, port
end

local plugin: Plugin = {
	name = "avalanche-dashboard",
	description = "A page of tasks, decisions and ledger health.",
	inject = { "app", "commands", "http", "ledger", "ui" },
	permissions = { listen = true },
	apply = function(ctx: Context)
		local render = renderer(ctx)
		local addresses: { [number]: string } = {}
		local description = "Serve a page of tasks, decisions and ledger health"

		--- Shows the address, or else the usage and returns false.
		local function serve(line: string): boolean
			local is_understood, port = port_of(line)
			if not is_understood then
				ctx.ui.notify("usage: dashboard [PORT]", "error")
				return false
			elseif not addresses[port or 0] then
				addresses[port or 0] = ctx.http.serve(function(visit: Visit): Served
					return answer(render, visit)
				end, port)
			end
			ctx.ui.print(addresses[port or 0], "text")
			return true
		end

		ctx.ui.page({ name = "avalanche", title = "Avalanche", render = render })
		ctx.commands.register({
			name = "dashboard",
			description = description,
			usage = "[PORT]",
			during_turn = true,
			run = function(line: string): string?
				serve(text.trim(line))
				return nil
			end,
		})
		ctx.app.subcommand({
			name = "dashboard",
			description = description,
			run = function(words: { string }): number?
				if not serve(table.concat(words, " ")) then
					return 2
				end
				ctx.ui.notify("Open that address in a browser. Ctrl-C ends the dashboard.")
				-- Nothing is ever sent, so this waits until the command is cancelled.
				ctx.channel().receive()
				return 0
			end,
		})
	end,
}

return plugin
