--!strict
-- Notices calls that come round again with the same results: the model is told, and then the turn stops.

local hash = require("@wrench/hash")
local json = require("@wrench/json")

--- The most steps that one lap of a circle may have.
local MAX_LAP = 12
--- The turn stops where this nudge would be.
local LAST_NUDGE = 3
--- A call that took so long may have been waiting for something.
local WAIT = 1000
--- These kinds of tool never wait, however slow the disk is.
local FILE_KINDS: { [string]: boolean } = { read = true, search = true, edit = true }

--- What the calls since the last request did. A signature stands for a call together with its result.
type Step = { names: { [string]: string }, may_progress: boolean, all_failed: boolean }

type Circle = {
	step: Step?,
	--- By signature: the last step that had it, and how often it has come back since anything new happened.
	last_seen: { [string]: number },
	repeats: { [string]: number },
	nudged_at: number,
}

local circles = {}

local function has_waited(event: ToolEvent): boolean
	if FILE_KINDS[event.tool.meta.kind or ""] then
		return false
	end
	local data = event.result and event.result.data
	if type(data) == "table" and data.running == true then
		return true
	end
	local touches: Touches = event.tool.touches or {}
	for _, command in touches.commands or {} :: { string } do
		if string.find(command, "%f[%w]sleep[ (]") then
			return true
		end
	end
	local seconds = type(event.args) == "table" and event.args.timeout
	local wait = if type(seconds) == "number" and seconds > 0 then math.min(seconds * 1000, WAIT) else WAIT
	return (event.ms or 0) >= wait
end

--- Listeners do not get images, so two results with one cannot be compared. `read` and MCP tools both say this.
local function has_image(result: string): boolean
	return string.find(result, " attached]", 1, true) ~= nil
end

local function note_result(event: ToolEvent)
	local result = event.result
	if event.caller ~= "model" or not result then
		return
	end
	local state = event.agent.state
	local circle: Circle = state.circle or { last_seen = {}, repeats = {}, nudged_at = 0 }
	local step: Step = circle.step or { names = {}, may_progress = false, all_failed = true }
	state.circle = circle
	circle.step = step

	step.names[hash.sha256(`{event.name} {json.encode(event.args)} {result.text}`)] = event.name
	step.may_progress = step.may_progress or has_waited(event) or has_image(result.text)
	step.all_failed = step.all_failed and result.error
end

--- How often the step's most repeated call has now been made with nothing new in between, and its tool.
local function count_laps(circle: Circle, step: Step, number: number): (number, string)
	local is_new = step.may_progress
	for signature in step.names do
		is_new = is_new or number - (circle.last_seen[signature] or -math.huge) > MAX_LAP
		circle.last_seen[signature] = number
	end
	if is_new then
		circle.repeats = {}
		circle.nudged_at = 0
		return 1, ""
	end

	local most = 0
	local tool = ""
	for signature, name in step.names do
		local repeats = (circle.repeats[signature] or 0) + 1
		circle.repeats[signature] = repeats
		if repeats > most then
			most = repeats
			tool = name
		end
	end
	return most + 1, tool
end

local function judge_step(event: PreStep, threshold: number): any
	local circle: Circle? = event.agent.state.circle
	local step = circle and circle.step
	if not circle or not step then
		return nil
	end
	circle.step = nil

	local laps, tool = count_laps(circle, step, event.step)
	if laps >= threshold * LAST_NUDGE then
		return {
			stop = `the model went round in a circle: {laps} times the same {tool} call, with the same result. `
				.. "Tell it another way, or set `nudge_after = 0` in this row to allow that",
		}
	end
	-- A failure has its own nudge.
	if laps % threshold ~= 0 or laps <= circle.nudged_at or step.all_failed then
		return nil
	end
	circle.nudged_at = laps
	local nudge = `You have made the same {tool} call {laps} times, with the same result and nothing new in between. `
		.. "Use what you have, try another way, or tell the user what blocks you. If you are waiting for something, "
		.. "sleep or wait between tries. Otherwise the turn will be stopped."
	return { context = { { text = nudge } } }
end

function circles.watch(ctx: Context, nudge_after: number)
	-- A call that is made once is no circle.
	local threshold = math.max(nudge_after, 2)

	-- Each turn starts afresh, and so does what the user says during one.
	ctx.on("agent/input", function(event: AgentInput)
		event.agent.state.circle = nil
	end)
	ctx.on("tools/result", note_result)
	ctx.on("agent/pre-step", function(event: PreStep): any
		return judge_step(event, threshold)
	end)
end

return circles
