--!strict
-- Most sessions have no server, so all else is required only once there is one, or /mcp is typed.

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
	apply = function(ctx: Context, config: any)
		ctx.mcp.each(function(own: Context, server: Server)
			require("./supervisor").adopt(own, server, config)
		end)

		ctx.commands.register({
			name = "mcp",
			description = "Show the MCP servers, or one with its tools and log, or reconnect one",
			usage = "[NAME | reconnect NAME]",
			run = function(line: string): string?
				return require("./command").run(ctx, line)
			end,
			complete = function(line: string): { string }
				return require("./command").complete(ctx, line)
			end,
		})
	end,
}

return plugin
