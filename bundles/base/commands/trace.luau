--!strict

local json = require("@wrench/json")
local text = require("@wrench/text")

local MAX_ANSWER = 200

local trace = {}

local function listener_line(entry: Trace): string
	local line = string.format("%s → %s, %.1f ms", entry.event, entry.plugin, entry.ms)
	if entry.error then
		return `{line}, failed: {entry.error}`
	elseif entry.answer == nil then
		return line
	end
	-- An answer may hold a function, which JSON cannot.
	local ok, answer = pcall(json.encode, entry.answer)
	return `{line}: {if ok then text.head(answer, MAX_ANSWER) else typeof(entry.answer)}`
end

local function decision_line(event: ToolEvent): string
	local line = `gate → {event.name}, from {event.caller}`
	local decision = event.decision
	if not decision then
		return line
	end
	local by = if decision.by then ` by {decision.by}` else ""
	local asked = if decision.asked then ", after asking" else ""
	return `{line}: {decision.kind}{by}{asked}{if decision.reason then ` ({decision.reason})` else ""}`
end

local function listen(ctx: Context)
	local function show(line: string)
		ctx.ui.print({ { text = line, style = "muted" } })
	end
	ctx.on("bus/trace", function(entry: Trace)
		if entry.plugin ~= ctx.id then
			show(listener_line(entry))
		end
	end)
	ctx.on("tools/result", function(event: ToolEvent)
		show(decision_line(event))
	end)
end

function trace.register(ctx: Context)
	-- The listeners exist only while tracing is on, since the host builds no traces while nothing listens.
	local stop: Undo? = nil

	local function run(word: string): string?
		if word ~= "" and word ~= "on" and word ~= "off" then
			error("invalid: use /trace, /trace on or /trace off", 0)
		end
		local wanted = word == "on" or (word == "" and not stop)
		if stop then
			stop()
			stop = nil
		end
		if not wanted then
			return "Tracing is off."
		end
		local scope: Context, end_scope: Undo = ctx.scope()
		stop = end_scope
		listen(scope)
		return "Tracing is on; `/trace` again stops it."
	end

	ctx.commands.register({
		name = "trace",
		description = "Show events and the gate's decisions as they happen, or stop",
		usage = "[on|off]",
		during_turn = true,
		run = run,
		complete = function(): { string }
			return { "on", "off" }
		end,
	})
end

return trace
