--!strict
-- Tells a model that it is going round in circles.

local hash = require("@wrench/hash")
local json = require("@wrench/json")

return function(ctx: Context, patience: number)
	local failures: { [string]: { [string]: number } } = {}

	local function forget(event: { agent: Agent })
		failures[event.agent.id] = nil
	end
	ctx.on("turn/start", forget)
	ctx.on("session/end", forget)

	ctx.on("tools/result", function(event: ToolEvent)
		local id = event.agent.id
		if event.caller ~= "model" then
			return
		elseif not (event.result and event.result.error) then
			-- Running the same test again after an edit is no circle.
			if not event.tool.read_only then
				failures[id] = nil
			end
			return
		end

		local counts: { [string]: number } = failures[id] or {}
		local call = hash.sha256(`{event.name} {json.encode(event.args)}`)
		failures[id], counts[call] = counts, (counts[call] or 0) + 1
		if counts[call] % patience == 0 then
			event.agent.send(
				`The same {event.name} call has now failed {counts[call]} times. Do not repeat it: `
					.. "read the error and try another way, or tell the user what blocks you.",
				{ deliver = "context" }
			)
		end
	end)
end
