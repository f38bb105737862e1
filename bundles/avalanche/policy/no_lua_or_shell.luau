--!strict
-- Takes the place of /lua, and says why it and !command do nothing here.

local WHY = "is not available in the avalanche profile, since it could reach a node without passing the gate"

local plugin: Plugin = {
	name = "avalanche-closed",
	description = "Says why this profile has no /lua and no !command.",
	inject = { "commands", "ui" },
	permissions = { steer = true },
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "lua",
			description = "Not available in this profile",
			run = function(): string?
				error(`denied: /lua {WHY}`, 0)
			end,
		})

		ctx.on("agent/input", function(input: AgentInput): any
			if input.source or not string.find(input.text, "^!") or string.find(input.text, "^!%b[]%(") then
				return nil
			end
			ctx.ui.notify(`A shell {WHY}.`, "warning")
			return { handled = true }
		end, { order = -2000 })
	end,
}

return plugin
