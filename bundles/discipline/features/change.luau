--!strict
-- Turns a request into events. It is stricter than the state machine, which has to accept other programs' logs.

local json = require("@wrench/json")
local regex = require("@wrench/regex")
local state_machine = require("./state_machine")
local text = require("@wrench/text")

type Feature = state_machine.Feature
type State = state_machine.State

export type Step = { operation: string, feature: Feature }

local KEYS = { "id", "name", "description", "verification", "dependencies", "status", "blocked_reason" }
local FIELDS = { "name", "description", "verification", "dependencies" }
local STATUSES = { "not_started", "in_progress", "blocked" }
local ID = [[^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,63}$]]
local MAX_FIELD = 8000

local function find(state: State, id: any): Feature
	if type(id) ~= "string" then
		error("invalid: a feature's id is text", 0)
	end
	if not state.features[id] then
		local near = text.nearest(id, state.order)
		error(
			`not_found: there is no feature {id}; {if near then `did you mean {near}?` else "get_feature lists them"}`,
			0
		)
	end
	return state.features[id]
end

local function expect_well_formed(request: any)
	if type(request) ~= "table" or type(request.id) ~= "string" then
		error('invalid: give a table with an id, such as { id = "csv-export", status = "in_progress" }', 0)
	end
	for key, value in request :: any do
		local is_list = key == "dependencies"
		if not table.find(KEYS, key) then
			error(`invalid: {key} cannot be set; the keys are {table.concat(KEYS, ", ")}`, 0)
		elseif not (if is_list then state_machine.is_ids(value) else type(value) == "string") then
			error(`invalid: {key} must be {if is_list then "a list of ids" else "text"}`, 0)
		elseif #(value :: any) > MAX_FIELD then
			error(`limit: {key} has at most {MAX_FIELD} bytes; put the rest in a file, and name that`, 0)
		end
	end
	if request.status == "passing" then
		error("invalid: only verify_feature sets passing, by running the feature's verification command", 0)
	elseif request.status and not table.find(STATUSES, tostring(request.status)) then
		error(`invalid: status is one of {table.concat(STATUSES, ", ")}; verify_feature sets passing`, 0)
	end
end

local function expect_no_cycle(state: State, id: string, dependencies: { string })
	local queue = table.clone(dependencies)
	local seen: { [string]: boolean } = {}
	while #queue > 0 do
		local other = table.remove(queue) :: string
		if other == id then
			error(`invalid: {id} would depend on itself; drop a dependency`, 0)
		elseif not seen[other] and state.features[other] then
			seen[other] = true
			local more = state.features[other].dependencies or {}
			table.move(more, 1, #more, #queue + 1, queue)
		end
	end
end

local function expect_dependencies_passing(state: State, feature: Feature)
	for _, id in feature.dependencies or {} do
		local status = if state.features[id] then state.features[id].status else "unknown"
		if status ~= "passing" then
			error(`conflict: {feature.id} depends on {id}, which is {status}; finish that, or drop the dependency`, 0)
		end
	end
end

local function new_feature(id: string): Feature
	if not regex.test(ID, id) then
		error("invalid: an id is up to 64 letters, digits, dots, dashes and underscores, such as csv-export", 0)
	end
	return {
		id = id,
		name = id,
		description = "",
		status = "not_started",
		verification = "",
		dependencies = json.array(),
	}
end

local function edited(state: State, old: Feature, request: Feature): Feature
	local feature = table.clone(old)
	for _, field in FIELDS do
		feature[field] = request[field] or feature[field]
	end
	if request.dependencies then
		expect_no_cycle(state, feature.id, request.dependencies)
		feature.dependencies = json.array()
		for _, id in request.dependencies do
			table.insert(feature.dependencies, find(state, id).id)
		end
	end
	if feature.status == "blocked" then
		feature.blocked_reason = request.blocked_reason or feature.blocked_reason
	end
	return feature
end

local function moved(state: State, old: Feature, request: Feature): Feature
	if request.status == "in_progress" then
		if state.active then
			error(`conflict: {state.active} is in progress, and only one feature may be; verify or block it first`, 0)
		end
		expect_dependencies_passing(state, old)
	end
	local feature = table.clone(old)
	feature.status = request.status
	feature.blocked_reason = request.blocked_reason
	return feature
end

--- A request that changes nothing has no steps.
local function plan(state: State, request: any): { Step }
	expect_well_formed(request)
	local old: Feature? = state.features[request.id]
	local feature = edited(state, old or new_feature(request.id), request)
	local status = request.status or feature.status
	if status ~= "blocked" and state_machine.is_filled(request.blocked_reason) then
		error('invalid: blocked_reason goes with status "blocked"', 0)
	elseif status == "blocked" and not state_machine.is_filled(request.blocked_reason or feature.blocked_reason) then
		error("invalid: blocked needs a blocked_reason that says what would unblock it", 0)
	end

	local steps: { Step } = {}
	local differs = not old or json.encode(old) ~= json.encode(feature)
	if feature.status == "passing" and (differs or status ~= "passing") then
		error(`conflict: {feature.id} is passing, which is final; make a new feature for further work`, 0)
	elseif differs then
		table.insert(steps, { operation = if old then "update" else "create", feature = feature })
	end
	if status ~= feature.status then
		table.insert(steps, { operation = "transition", feature = moved(state, feature, request) })
	end
	return steps
end

local function verifiable(state: State, id: any): Feature
	local feature = find(state, id)
	if feature.status == "passing" then
		error(`conflict: {id} is passing already; to check it again, run its command with bash`, 0)
	elseif feature.status ~= "in_progress" then
		error(`conflict: {id} is {feature.status}; set it in_progress with update_feature first`, 0)
	elseif not state_machine.is_filled(feature.verification) then
		error(`invalid: {id} has no verification command; set one with update_feature`, 0)
	end
	expect_dependencies_passing(state, feature)
	return feature
end

return { find = find, plan = plan, verifiable = verifiable }
