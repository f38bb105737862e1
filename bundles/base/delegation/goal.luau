--!strict

local plugin: Plugin = {
	name = "goal",
	description = "/goal, which keeps a turn going until a check passes.",
	inject = { "commands", "tools", "ui" },
	permissions = { steer = true, tools = { "bash" } },
	config = {
		type = "object",
		properties = {
			rounds = { type = "integer", minimum = 1, maximum = 100, default = 10 },
			tokens = { type = "integer", minimum = 1, default = 1000000 },
			-- The check runs in a listener, which gets ten minutes at most.
			timeout = { type = "integer", minimum = 1000, maximum = 570000, default = 570000 },
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: any)
		local goals: { [string]: any } = {}

		ctx.commands.register({
			name = "goal",
			description = "Keep working until a command passes; alone, show how it stands",
			usage = "[--rounds N] [--tokens N] CHECK -- GOAL | stop",
			run = function(line: string, agent: Agent): string?
				local goal = goals[agent.id]
				local is_open = goal ~= nil and not goal.ended
				if line == "" then
					return if goal then goal.status() else "There is no goal. Set one with `/goal CHECK -- GOAL`."
				elseif line == "stop" and is_open then
					goal.stop("you stopped it")
					return "The goal stops after this step."
				elseif line == "stop" then
					return "No goal is running."
				elseif is_open then
					error("conflict: a goal is running; end it first with /goal stop", 0)
				end
				local id = agent.id
				goals[id] = require("./pursue")(ctx, agent, require("./terms")(line, config))
				agent.ctx.effect(function()
					return function()
						goals[id] = nil
					end
				end)
				return nil
			end,
		})
	end,
}

return plugin
