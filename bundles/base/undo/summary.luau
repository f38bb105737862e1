--!strict
-- Ends a turn with the files that it changed.

local file_list = require("./file_list")
local picker = require("../lib/picker")
local plans = require("./plan")
local turn_log = require("./turn_log")
local words = require("../lib/words")

local MAX_ROWS = 8
--- The turn's end waits this long for the list. One that takes longer is printed when it is ready.
local MAX_WAIT = 100

local summary = {}

local function print_changes(ctx: Context, agent: Agent, turn: turn_log.Turn)
	local changes = plans.net_changes(ctx, agent, turn.calls)
	if #changes == 0 then
		return
	end
	local heading = picker.span(`Changed {words.counted(#changes, "file")} · /diff`, "muted")
	file_list.print(ctx, heading, file_list.rows(ctx, changes, MAX_ROWS))
end

function summary.show(ctx: Context, agent: Agent)
	local turns = turn_log.read(ctx, agent)
	local turn = turns[#turns]
	if not turn or #turn.calls == 0 then
		return
	end
	local finished = ctx.channel()
	ctx.spawn(function()
		local ok, why = pcall(function(): any
			return print_changes(ctx, agent, turn)
		end)
		finished.close()
		if not ok then
			ctx.ui.notify(`cannot tell which files the turn changed: {why}`, "warning")
		end
	end)
	finished.receive(MAX_WAIT)
end

return summary
