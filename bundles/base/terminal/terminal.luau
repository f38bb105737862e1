--!strict
-- What the terminal has besides its editor. The parts share a row, and so one VM.

local attention = require("./attention")
local cards = require("./cards")
local clear = require("./clear")
local copy = require("./copy")
local image_paste = require("./image_paste")
local keys = require("./keys")
local menus = require("./menus")
local pager = require("./pager")

type Config = attention.Config & { keys: { [string]: any }? }

local function apply(ctx: Context, config: Config)
	menus.register(ctx)
	image_paste.register(ctx)
	cards.register(ctx)
	pager.register(ctx)
	attention.register(ctx, config)
	clear.register(ctx)
	copy.register(ctx)
	keys.register(ctx, config.keys or {})
end

local plugin: Plugin = {
	name = "terminal",
	description = "The terminal's menus, cards, pager, title and alerts, and /clear, /copy and /keys.",
	inject = { "ui", "commands", "fs", "session", "agents", "app" },
	permissions = { input = true, steer = true, read = "session" },
	config = {
		type = "object",
		properties = {
			-- Its values are checked one by one, so that a bad one costs only itself.
			keys = { type = "object" },
			title = { type = "boolean", default = true },
			alert_waiting = { type = "boolean", default = true },
			alert_finished = { type = "boolean", default = true },
			long_turn = { type = "number", minimum = 0, default = 10000 },
		},
		additionalProperties = false,
	},
	apply = apply,
}

return plugin
