--!strict
-- A call that comes as text is never run, since text may quote anything. The model is asked for a real one.

local call_syntax = require("./call_syntax")

local MAX_REMINDERS = 2
local REMINDER = "Your last reply held a tool call written as text, so nothing was run. Make the call through the "
	.. "tool-calling interface. If you only meant to show it, explain it and put it in a code block."
local STOPPED = "the model keeps writing tool calls as text, and none of those was run. "
	.. "Check that its server parses tool calls (the chat template, or the tool parser), or try another model"

local text_calls = {}

local function stop_before_next_step(agent: Agent)
	local scope: Context, close: Undo = agent.ctx.scope()
	scope.on("agent/pre-step", function(): any
		return { stop = STOPPED }
	end, { order = -2000 })
	agent.state.cancel_stop = close
end

function text_calls.watch(ctx: Context)
	ctx.on("turn/end", function(event: TurnEnd)
		local state = event.agent.state
		local cancel_stop: Undo? = state.cancel_stop
		state.text_calls = nil
		state.cancel_stop = nil
		if cancel_stop then
			cancel_stop()
		end
	end)

	-- Early, since there is no answer yet for other listeners to judge.
	ctx.on("agent/turn-stopping", function(event: TurnStopping): string?
		local agent = event.agent
		local function is_tool(name: string): boolean
			return agent.ctx.tools.has(name)
		end
		if not call_syntax.is_call(event.text, is_tool) then
			return nil
		end
		local follows_real_call = agent.messages(-2)[1].role == "tool"
		local count = if follows_real_call then 1 else (agent.state.text_calls or 0) + 1
		agent.state.text_calls = count
		if count > MAX_REMINDERS then
			stop_before_next_step(agent)
		end
		return REMINDER
	end, { order = -100 })
end

return text_calls
