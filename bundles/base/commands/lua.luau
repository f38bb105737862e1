--!strict

local SERVICES =
	{ "agents", "app", "commands", "exec", "fs", "http", "llm", "plugins", "prompt", "session", "store", "tools", "ui" }

local plugin: Plugin = {
	name = "command-lua",
	description = "/lua, for trying the plugin API.",
	inject = SERVICES,
	permissions = {
		read = "session",
		write = "session",
		exec = "session",
		net = "session",
		tools = "session",
		steer = true,
	},
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "lua",
			description = "Run Luau with ctx and agent, and show its value",
			usage = "CODE",
			run = function(code: string, agent: Agent): string?
				if code == "" then
					error('invalid: give some code, as in /lua ctx.fs.stat("README.md")', 0)
				end
				return require("./evaluate")(ctx, agent, code)
			end,
			complete = function(): { string }
				local names = { "agent." }
				for _, service in SERVICES do
					table.insert(names, `ctx.{service}.`)
				end
				return names
			end,
		})
	end,
}

return plugin
