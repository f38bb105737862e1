--!strict
-- Tells a model that it is going round in circles.

local hash = require("@wrench/hash")
local json = require("@wrench/json")

local repeated_failures = {}

--- Hashed, since the arguments may hold a whole file.
local function key_of(event: ToolEvent): string
	return hash.sha256(`{event.name} {json.encode(event.args)}`)
end

local function forget(agent: Agent)
	agent.state.failures = nil
end

--- Speaks up each time that the same call has failed `threshold` more times.
function repeated_failures.watch(ctx: Context, threshold: number)
	ctx.on("turn/start", function(event: TurnStart)
		forget(event.agent)
	end)

	ctx.on("tools/result", function(event: ToolEvent)
		if event.caller ~= "model" then
			return
		elseif not (event.result and event.result.error) then
			-- Running the same test again after an edit is no circle.
			if not event.tool.read_only then
				forget(event.agent)
			end
			return
		end

		local state = event.agent.state
		state.failures = state.failures or {}
		local counts: { [string]: number } = state.failures
		local call = key_of(event)
		counts[call] = (counts[call] or 0) + 1
		if counts[call] % threshold == 0 then
			event.agent.send(
				`The same {event.name} call has now failed {counts[call]} times. Do not repeat it: `
					.. "read the error and try another way, or tell the user what blocks you.",
				{ deliver = "context" }
			)
		end
	end)
end

return repeated_failures
