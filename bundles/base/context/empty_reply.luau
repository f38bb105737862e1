--!strict
-- A model sometimes ends its turn after reasoning alone. It is asked once for its answer.

local text = require("@wrench/text")

local REMINDER = "Your last reply held no answer and no tool call. Keep your reasoning short, and give one now."
local WARNING = "The model gave no answer, twice. Try again with a lower /effort, or with another /model."

local empty_reply = {}

function empty_reply.watch(ctx: Context)
	ctx.on("turn/end", function(event: TurnEnd)
		event.agent.state.asked_for_answer = nil
	end)

	-- Early, since there is no answer yet for other listeners to judge.
	ctx.on("agent/turn-stopping", function(event: TurnStopping): string?
		if text.trim(event.text) ~= "" then
			return nil
		elseif event.agent.state.asked_for_answer then
			ctx.ui.notify(WARNING, "warning")
			return nil
		end
		event.agent.state.asked_for_answer = true
		return REMINDER
	end, { order = -100 })
end

return empty_reply
