--!strict

local plugin: Plugin = {
	name = "command-plugins",
	description = "/plugins and /trace.",
	inject = { "commands", "plugins", "ui" },
	permissions = { observe = true, approve = true },
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "plugins",
			description = "Show the plugins, or enable, disable or reload one",
			usage = "[enable|disable|reload] [ID]",
			run = function(line: string): string?
				return require("./roster").run(ctx, line)
			end,
			complete = function(line: string): { string }
				return require("./roster").complete(ctx, line)
			end,
		})
		ctx.commands.register({
			name = "trace",
			description = "Show events and the gate's decisions as they happen, or stop",
			usage = "[on|off]",
			run = function(line: string): string?
				return require("./trace")(ctx, line)
			end,
			complete = function(): { string }
				return { "on", "off" }
			end,
		})
	end,
}

return plugin
