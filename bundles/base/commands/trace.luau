--!strict

local json = require("@wrench/json")
local text = require("@wrench/text")

local MAX_ANSWER = 200

type Trace = { event: string, plugin: string, ms: number, answer: any, error: string? }

local function heard(trace: Trace): string
	local line = string.format("%s → %s, %.1f ms", trace.event, trace.plugin, trace.ms)
	if trace.error then
		return `{line}, failed: {trace.error}`
	elseif trace.answer == nil then
		return line
	end
	-- An answer may hold a function, which JSON cannot.
	local ok, answer = pcall(json.encode, trace.answer)
	return `{line}: {if ok then text.head(answer, MAX_ANSWER) else typeof(trace.answer)}`
end

local function decided(event: ToolEvent): string
	local line = `gate → {event.name}, from {event.caller}`
	local decision = event.decision
	if not decision then
		return line
	end
	local by = if decision.by then ` by {decision.by}` else ""
	local asked = if decision.asked then ", after asking" else ""
	return `{line}: {decision.kind}{by}{asked}{if decision.reason then ` ({decision.reason})` else ""}`
end

local function listen(ctx: Context): { Undo }
	local function show(line: string)
		ctx.ui.print({ { text = line, style = "muted" } })
	end
	return {
		ctx.on("bus/trace", function(trace: Trace)
			if trace.plugin ~= ctx.id then
				show(heard(trace))
			end
		end),
		ctx.on("tools/result", function(event: ToolEvent)
			show(decided(event))
		end),
	}
end

--- While nothing listens, the host builds no traces.
local listeners: { Undo } = {}

return function(ctx: Context, word: string): string
	if word ~= "" and word ~= "on" and word ~= "off" then
		error("invalid: use /trace, /trace on or /trace off", 0)
	end
	local wanted = word == "on" or (word == "" and #listeners == 0)
	for _, undo in listeners do
		undo()
	end
	listeners = if wanted then listen(ctx) else {}
	return if wanted then "Tracing is on; `/trace` again stops it." else "Tracing is off."
end
