--!strict
-- The window's title, and alerts, for a user who is looking elsewhere.

local path = require("@wrench/path")
local time = require("@wrench/time")

export type Config = { title: boolean, alert_waiting: boolean, alert_finished: boolean, long_turn: number }

local ENDINGS: { [string]: string } = { done = "finished", stopped = "stopped", failed = "failed" }

local attention = {}

--- A question that no tool asks comes from a command or a key, so the user is there.
local function is_unprompted(event: SessionWaiting): boolean
	return event.kind == "approval" or event.tool ~= nil
end

function attention.register(ctx: Context, config: Config)
	local folder = path.basename(ctx.paths.workspace)
	--- When each running turn began, by session.
	local turns: { [string]: number } = {}
	--- For each open question, the newest last: whether it is unprompted.
	local questions: { boolean } = {}
	local shown: string? = nil

	local function show_title()
		local state = if table.find(questions, true) then "waiting" elseif next(turns) then "working" else "idle"
		if config.title and state ~= shown and ctx.ui.title(`{folder} · {state} · Wrench`) then
			shown = state
		end
	end

	ctx.on("session/start", function(event: SessionStart)
		-- After a reload, a turn may be running already.
		if event.agent.busy and not event.agent.parent then
			turns[event.agent.id] = turns[event.agent.id] or time.now()
		end
		show_title()
	end)

	ctx.on("turn/start", function(event: TurnStart)
		if not event.agent.parent then
			turns[event.agent.id] = time.now()
			show_title()
		end
	end)

	ctx.on("turn/end", function(event: TurnEnd)
		local started = turns[event.agent.id]
		turns[event.agent.id] = nil
		show_title()
		local ending = ENDINGS[event.outcome.status]
		if config.alert_finished and started and ending and time.now() - started >= config.long_turn then
			ctx.ui.alert(`{ending} in {folder}`)
		end
	end)

	ctx.on("session/waiting", function(event: SessionWaiting)
		if event.kind then
			table.insert(questions, is_unprompted(event))
		else
			table.remove(questions)
		end
		show_title()
		if config.alert_waiting and event.kind and is_unprompted(event) then
			ctx.ui.alert(`waiting for your {if event.kind == "approval" then "approval" else "answer"} in {folder}`)
		end
	end)
end

return attention
