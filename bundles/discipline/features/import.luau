--!strict
-- Turns a hand-kept feature list into events.

local json = require("@wrench/json")
local state_machine = require("./state_machine")
local text = require("@wrench/text")

type Entry = { [string]: any }

local ACTIVE: { [string]: boolean } = { in_progress = true, active = true, doing = true, ["进行中"] = true }
local BLOCKED: { [string]: boolean } = { blocked = true, ["阻塞"] = true, ["已阻塞"] = true, ["受阻"] = true }

-- What `feature_of` and `read` carry over under our names. Any other key is kept as it is.
local TRANSLATED = string.split(
	"id name title description behavior user_visible_behavior verification steps dependencies depends_on "
		.. "status state passes blocked_reason evidence",
	" "
)

local function first_text(entry: Entry, keys: { string }): string?
	for _, key in keys do
		local value = entry[key]
		if type(value) == "number" or state_machine.is_filled(value) then
			return tostring(value)
		end
	end
	return nil
end

local function texts(value: any): { string }
	local all = json.array()
	for _, item in (if type(value) == "table" then value else { value }) :: { any } do
		if type(item) == "number" or state_machine.is_filled(item) then
			table.insert(all, tostring(item))
		end
	end
	return all
end

local function claimed_status(entry: Entry): string?
	if type(entry.passes) == "boolean" then
		return if entry.passes then "passing" else "not_started"
	end
	local status = first_text(entry, { "status", "state" })
	return if status then (string.gsub(text.fold(text.trim(status)), "[ -]", "_")) else nil
end

local function feature_of(entry: Entry, position: number): state_machine.Feature
	local id = first_text(entry, { "id" }) or `feature-{position}`
	local description = first_text(entry, { "description", "behavior", "user_visible_behavior" }) or ""
	-- A list holds steps in prose as often as commands, and prose must not reach a shell.
	local steps = texts(if type(entry.verification) == "table" then entry.verification else entry.steps)
	if #steps > 0 then
		description = text.trim(`{description}\nTo verify: {table.concat(steps, "; ")}`)
	end
	local feature: state_machine.Feature = {
		id = id,
		name = first_text(entry, { "name", "title" }) or id,
		description = description,
		status = "not_started",
		verification = if type(entry.verification) == "string" then entry.verification else "",
		dependencies = texts(entry.dependencies or entry.depends_on),
	}
	for key, value in entry do
		if not table.find(TRANSLATED, key) then
			feature[key] = value
		end
	end
	if #texts(entry.evidence) > 0 then
		feature.imported_evidence = table.concat(texts(entry.evidence), "\n")
	end
	return feature
end

local function entries_of(source: string): { Entry }
	local list = json.decode(source)
	local entries: any = if type(list) == "table" and list.features ~= nil then list.features else list
	if type(entries) ~= "table" then
		error('it is neither a list nor an object with "features"', 0)
	end
	for key, entry in entries :: any do
		if type(key) ~= "number" or type(entry) ~= "table" or #entry > 0 then
			error('it must be a list of objects, alone or under "features"', 0)
		end
	end
	return entries
end

--- Whether a file with a common name, such as features.json, tracks work rather than something else.
local function tracks_work(source: string): boolean
	local ok, entries = pcall(entries_of, source)
	return ok and entries[1] ~= nil and claimed_status(entries[1]) ~= nil
end

--- Returns the state, and the events that lead to it.
local function read(source: string, at: number): (state_machine.State, { state_machine.Event })
	local state = state_machine.replay("")
	local events: { state_machine.Event } = {}
	local function add(operation: string, feature: state_machine.Feature)
		local event = state_machine.event(operation, feature, at)
		local problem = state_machine.apply(state, event)
		if problem then
			error(problem, 0)
		end
		table.insert(events, event)
	end

	for position, entry in entries_of(source) do
		local feature = feature_of(entry, position)
		local claimed = claimed_status(entry) or "not_started"
		local moved = table.clone(feature)
		if ACTIVE[claimed] and not state.active then
			moved.status = "in_progress"
		elseif BLOCKED[claimed] then
			moved.status = "blocked"
			moved.blocked_reason = first_text(entry, { "blocked_reason", "reason", "notes" })
				or "The imported list gave no reason."
		elseif claimed ~= "not_started" then
			-- Only a run of the command sets passing, so a claim is kept as no more than that.
			feature.imported_status = claimed
		end
		add("create", feature)
		if moved.status ~= feature.status then
			add("transition", moved)
		end
	end
	return state, events
end

return { read = read, tracks_work = tracks_work }
