--!strict
-- Steering a turn: after edits, runs the project's check, and sends the model back to work if it fails.

type Config = { command: { string }, tries: number }

local plugin: Plugin = {
	inject = { "exec" },
	config = {
		type = "object",
		properties = {
			command = { type = "array", items = { type = "string" }, minItems = 1, default = { "make", "check" } },
			tries = { type = "integer", default = 3 },
		},
	},
	permissions = function(config: any): Permissions
		return { steer = true, write = { "{workspace}" }, exec = { config.command[1] } }
	end,
	apply = function(ctx: Context, config: Config)
		-- `agent.state` is this plugin's own table for that agent, so each has its own counts.
		ctx.on("turn/start", function(event: TurnStart)
			event.agent.state.edited = false
			event.agent.state.tries = 0
		end)
		ctx.on("tools/result", function(call: ToolEvent)
			if (call.name == "write" or call.name == "edit") and not assert(call.result).error then
				call.agent.state.edited = true
			end
		end)
		ctx.on("agent/turn-stopping", function(event: TurnStopping): string?
			local state = event.agent.state
			local tries: number = state.tries or 0
			if not state.edited or tries >= config.tries then
				return nil
			end
			state.tries = tries + 1
			local exit = ctx.exec.run(config.command, { merge = true, timeout = 120000, max_bytes = 4000 })
			return if exit.code == 0 then nil else `{table.concat(config.command, " ")} fails:\n{exit.stdout}`
		end, { timeout = 130000 })
	end,
}

return plugin
