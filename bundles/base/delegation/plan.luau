--!strict
-- The host enforces the mode's permissions, and asks the user before it is left.

local PROMPT = "You are in plan mode, and can change nothing. Investigate, then give a short plan: "
	.. "the files to change, the steps, how to check the result, and open questions."

local function leave(ctx: Context, agent: Agent, plan: string): string
	ctx.ui.print(plan, "markdown")
	local left, why = pcall(function(): any
		return agent.set_mode(nil)
	end)
	if not left then
		error(`{why}\nYou are still in plan mode. Revise the plan if asked to; otherwise give it as your answer.`, 0)
	end
	return `The user accepted the plan. Carry it out; permissions are now {agent.permissions}.`
end

local plugin: Plugin = {
	name = "mode-plan",
	description = "The read-only mode `plan`.",
	inject = { "agents", "prompt", "tools", "ui" },
	permissions = { steer = true },
	apply = function(ctx: Context)
		ctx.agents.preset({
			name = "plan",
			description = "Investigate and plan; change nothing",
			permissions = "read-only",
			apply = function(mode: Context, agent: Agent)
				-- Its parent chose the mode for its limits, and the task may not be a plan at all.
				if agent.parent then
					return
				end
				mode.prompt.section({ name = "plan", order = 110, text = PROMPT })
				mode.tools.register({
					name = "leave_plan",
					description = "Show the finished plan, and ask the user to let you carry it out.",
					parameters = {
						type = "object",
						properties = { plan = { type = "string", minLength = 1, description = "Markdown" } },
						required = { "plan" },
						additionalProperties = false,
					},
					read_only = true,
					meta = { kind = "switch_mode" },
					run = function(args: { plan: string })
						return leave(ctx, agent, args.plan)
					end,
				})
			end,
		})
	end,
}

return plugin
