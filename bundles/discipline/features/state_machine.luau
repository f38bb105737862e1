--!strict
-- The state machine. State is never stored: it is what the events of the log add up to.

local json = require("@wrench/json")
local text = require("@wrench/text")

local KIND = "feature/change"
local VERSION = 1

export type Feature = { [string]: any }
export type Event = { kind: string, version: number, operation: string, feature: Feature, at: number }
export type Fault = { line: number, reason: string, newer: boolean? }

export type State = {
	--- Ids, in the order of their creation.
	order: { string },
	features: { [string]: Feature },
	active: string?,
	--- Each verification command that a feature has had since work on it first began.
	commands: { [string]: { string } },
	corrupt: Fault?,
}

local TRANSITIONS: { [string]: { [string]: boolean } } = {
	not_started = { in_progress = true, blocked = true },
	in_progress = { not_started = true, blocked = true },
	blocked = { not_started = true, in_progress = true },
	passing = {},
}

local TEXT_FIELDS = { "name", "description", "verification", "evidence", "blocked_reason" }

local function is_filled(value: any): boolean
	return type(value) == "string" and text.trim(value) ~= ""
end

local function is_ids(value: any): boolean
	if type(value) ~= "table" then
		return false
	end
	for key, id in value :: any do
		if type(key) ~= "number" or not is_filled(id) then
			return false
		end
	end
	return true
end

local function show(value: any): string
	return if value == nil then "(none)" else text.head(json.encode(value), 80)
end

local function shape_error(event: any): string?
	if type(event) ~= "table" then
		return "not a JSON object"
	elseif event.kind ~= KIND then
		return `unknown kind {show(event.kind)}`
	elseif event.version ~= VERSION then
		return `unknown version {show(event.version)}`
	end
	local feature: Feature = if type(event.feature) == "table" then event.feature :: any else {}
	if not is_filled(feature.id) then
		return "no feature with an id"
	elseif not TRANSITIONS[tostring(feature.status)] then
		return `unknown status {show(feature.status)}`
	elseif feature.dependencies ~= nil and not is_ids(feature.dependencies) then
		return "dependencies is not a list of ids"
	end
	for _, field in TEXT_FIELDS do
		if feature[field] ~= nil and type(feature[field]) ~= "string" then
			return `{field} is not text`
		end
	end
	return nil
end

local function transition_error(operation: any, id: string, from: string?, to: string): string?
	if operation == "create" then
		if from then
			return `{id} is created twice`
		end
		return if to ~= "not_started" then `{id} is created as {to}, not as not_started` else nil
	elseif operation ~= "update" and operation ~= "transition" and operation ~= "verify" then
		return `unknown operation {show(operation)}`
	elseif not from then
		return `unknown feature {id}`
	elseif operation == "update" then
		return if from ~= to then `an update changes the status of {id} from {from} to {to}` else nil
	elseif operation == "verify" then
		local fits = from == "in_progress" and to == "passing"
		return if fits then nil else `illegal transition of {id} from {from} to {to} by verify`
	elseif to == "passing" then
		return `{id} becomes passing without verify`
	end
	return if TRANSITIONS[from][to] then nil else `illegal transition of {id} from {from} to {to}`
end

local function invariant_error(state: State, feature: Feature): string?
	if feature.status == "in_progress" and state.active and state.active ~= feature.id then
		return `{feature.id} is in progress while {state.active} is too`
	elseif feature.status == "passing" and not is_filled(feature.evidence) then
		return `{feature.id} is passing without evidence`
	elseif feature.status == "blocked" and not is_filled(feature.blocked_reason) then
		return `{feature.id} is blocked without a reason`
	end
	return nil
end

local function track_command(state: State, feature: Feature)
	local id: string = feature.id
	local command: string = feature.verification or ""
	local earlier: { string }? = state.commands[id]
	if earlier and earlier[#earlier] ~= command then
		table.insert(earlier, command)
	elseif not earlier and feature.status == "in_progress" then
		state.commands[id] = { command }
	end
end

--- Adds the event to the state, or changes nothing and returns what is wrong with it.
local function apply(state: State, event: any): string?
	local problem = shape_error(event)
	if problem then
		return problem
	end
	local feature: Feature = event.feature
	local old: Feature? = state.features[feature.id]
	problem = transition_error(event.operation, feature.id, old and old.status, feature.status)
		or invariant_error(state, feature)
	if problem then
		return problem
	end

	if not old then
		table.insert(state.order, feature.id :: string)
	end
	state.features[feature.id] = feature
	if feature.status == "in_progress" then
		state.active = feature.id
	elseif state.active == feature.id then
		state.active = nil
	end
	track_command(state, feature)
	return nil
end

local function apply_line(state: State, number: number, line: string): Fault?
	local ok, event = pcall(function()
		return json.decode(line)
	end)
	local reason = if ok then apply(state, event) else "not JSON"
	if not reason then
		return nil
	end
	local version = if ok and type(event) == "table" then event.version else nil
	return { line = number, reason = reason, newer = (type(version) == "number" and version > VERSION) or nil }
end

local function empty(): State
	return { order = {}, features = {}, commands = {} }
end

--- Stops at the first bad line, so the state is the last good one.
local function replay(log: string): State
	local state = empty()
	for number, line in text.lines(log) do
		state.corrupt = if is_filled(line) then apply_line(state, number, line) else nil
		if state.corrupt then
			break
		end
	end
	return state
end

--- Goes on past bad lines. Returns the state, the log without them, and their faults.
local function salvage(log: string): (State, string, { Fault })
	local state = empty()
	local kept: { string } = {}
	local dropped: { Fault } = {}
	for number, line in text.lines(log) do
		local fault = if is_filled(line) then apply_line(state, number, line) else nil
		if fault then
			table.insert(dropped, fault)
		else
			table.insert(kept, `{line}\n`)
		end
	end
	return state, table.concat(kept), dropped
end

local function event(operation: string, feature: Feature, at: number): Event
	return { kind = KIND, version = VERSION, operation = operation, feature = feature, at = math.floor(at) }
end

local function list(state: State): { Feature }
	local features = json.array()
	for index, id in state.order do
		features[index] = state.features[id]
	end
	return features
end

return {
	apply = apply,
	replay = replay,
	salvage = salvage,
	event = event,
	list = list,
	is_filled = is_filled,
	is_ids = is_ids,
}
