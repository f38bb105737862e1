--!strict
-- A model sometimes ends its turn after reasoning alone. It is asked once for its answer.

local text = require("@wrench/text")

local NUDGE = "Your last reply held no answer and no tool call. Keep your reasoning short, and give one now."
local WARNING = "The model gave no answer, twice. Try again with a lower /effort, or with another /model."

local silence = {}

function silence.watch(ctx: Context)
	--- The agents that were nudged in their running turn, by id.
	local nudged: { [string]: boolean } = {}

	ctx.on("turn/end", function(event: { agent: Agent })
		nudged[event.agent.id] = nil
	end)

	-- Early, since there is no answer yet for other listeners to judge.
	ctx.on("agent/turn-stopping", function(event: { agent: Agent, text: string }): string?
		if text.trim(event.text) ~= "" then
			return nil
		elseif nudged[event.agent.id] then
			ctx.ui.notify(WARNING, "warning")
			return nil
		end
		nudged[event.agent.id] = true
		return NUDGE
	end, { order = -100 })
end

return silence
