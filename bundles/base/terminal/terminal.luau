--!strict
-- What the terminal has besides its editor. The parts share a row, and so one VM.

local cards = require("./cards")
local image_paste = require("./image_paste")
local menus = require("./menus")

local function apply(ctx: Context)
	menus.register(ctx)
	image_paste.register(ctx)
	cards.register(ctx)
end

local plugin: Plugin = {
	name = "terminal",
	description = "The terminal's menus and cards.",
	inject = { "ui", "commands", "fs" },
	permissions = { input = true, observe = true, read = "session" },
	apply = apply,
}

return plugin
