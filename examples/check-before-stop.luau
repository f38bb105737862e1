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
		-- Listeners on `agent.ctx` hear that agent alone, so each has its own counts.
		ctx.on("session/start", function(event: { agent: Agent })
			local own, edited, tries = event.agent.ctx, false, 0
			own.on("turn/start", function()
				edited, tries = false, 0
			end)
			own.on("tools/result", function(call: ToolEvent)
				edited = edited or (call.name == "write" or call.name == "edit") and not assert(call.result).error
			end)
			own.on("agent/turn-stopping", function(): string?
				if not edited or tries >= config.tries then
					return nil
				end
				tries += 1
				local exit = ctx.exec.run(config.command, { merge = true, timeout = 120000, max_bytes = 4000 })
				return if exit.code == 0 then nil else `{table.concat(config.command, " ")} fails:\n{exit.stdout}`
			end, { timeout = 130000 })
		end)
	end,
}

return plugin
