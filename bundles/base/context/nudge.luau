--!strict
-- Tells a model that it is going round in circles.

--- Hashed, since the arguments may hold a whole file.
local function key_of(event: ToolEvent): string
	return require("@wrench/hash").sha256(`{event.name} {require("@wrench/json").encode(event.args)}`)
end

return function(ctx: Context, patience: number)
	local failures: { [string]: { [string]: number } } = {}

	local function forget(event: { agent: Agent })
		failures[event.agent.id] = nil
	end
	ctx.on("turn/start", forget)
	ctx.on("session/end", forget)

	ctx.on("tools/result", function(event: ToolEvent)
		if event.caller ~= "model" then
			return
		elseif not (event.result and event.result.error) then
			-- Running the same test again after an edit is no circle.
			if not event.tool.read_only then
				forget(event)
			end
			return
		end

		local id, call = event.agent.id, key_of(event)
		local counts: { [string]: number } = failures[id] or {}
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
