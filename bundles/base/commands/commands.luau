--!strict
-- The everyday slash commands. They share a row, and so one VM; `override` replaces any one of them.

local help = require("./help")
local model = require("./model")
local sessions = require("./sessions")
local tools = require("./tools")

local function apply(ctx: Context)
	help.register(ctx)
	ctx.commands.register({
		name = "quit",
		description = "Leave Wrench",
		run = function(): string?
			ctx.app.exit(0)
			return nil
		end,
	})
	tools.register(ctx)
	model.register(ctx)
	sessions.register(ctx)
end

local plugin: Plugin = {
	name = "commands",
	description = "/help, /quit, /tools, /tool, /model, /new, /resume, /fork, /search and /export.",
	inject = { "commands", "app", "tools", "llm", "agents", "session", "fs", "ui" },
	permissions = { steer = true, tools = "session", write = "session" },
	apply = apply,
}

return plugin
