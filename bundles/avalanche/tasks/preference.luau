--!strict
-- The network that a session's tools use when they are given none: /network, the status line and the prompt.

local networks_plugin = require("../networks/networks")
local text = require("@wrench/text")

local preference = {}

function preference.register(ctx: Context, networks: networks_plugin.Service)
	ctx.commands.register({
		name = "network",
		description = "Show or set the network that this session uses by default",
		usage = "[NAME]",
		during_turn = { "" },
		run = function(line: string, agent: Agent): string?
			if text.trim(line) ~= "" then
				networks.prefer(agent, text.trim(line))
			end
			ctx.ui.print(`The default network is {networks.default(agent)}.`, "text")
			return nil
		end,
		complete = function(): { string }
			return networks.names()
		end,
	})
	ctx.ui.status({ name = "network", text = networks.default })
	ctx.prompt.section({
		name = "network",
		order = 105,
		text = function(agent: Agent): string?
			local names = table.concat(networks.names(), ", ")
			return `Networks: {names}. A tool that is given none uses {networks.default(agent)}.`
		end,
	})
end

return preference
