--!strict
-- The everyday slash commands. They share a row, and so one VM; `override` replaces any one of them.

local plugin: Plugin = {
	name = "commands",
	description = "/help, /quit, /tools, /tool, /model, /new and /resume.",
	inject = { "commands", "app", "tools", "llm", "agents", "session", "ui" },
	permissions = { steer = true, tools = "session" },
	apply = function(ctx: Context)
		require("./help")(ctx)
		require("./tools")(ctx)
		require("./model")(ctx)
		require("./sessions")(ctx)
	end,
}

return plugin
