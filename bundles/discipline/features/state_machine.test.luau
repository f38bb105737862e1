local json = require("@wrench/json")
local state_machine = require("./state_machine")

local IDS = { "a", "b", "c" }
local STATUSES = { "not_started", "in_progress", "blocked", "passing" }
local OPERATIONS = { "create", "update", "transition", "verify" }

-- The transition table, written out apart from the state machine's own rules: from, to, operation.
local LEGAL = {
	"none not_started create",
	"not_started not_started update",
	"not_started in_progress transition",
	"not_started blocked transition",
	"in_progress in_progress update",
	"in_progress not_started transition",
	"in_progress blocked transition",
	"in_progress passing verify",
	"blocked blocked update",
	"blocked not_started transition",
	"blocked in_progress transition",
	"passing passing update",
}

local function generator(seed)
	return function(choices)
		seed = seed * 48271 % 2147483647
		return choices[seed // 1024 % #choices + 1]
	end
end

local function random_event(pick)
	return state_machine.event(pick(OPERATIONS), {
		id = pick(IDS),
		status = pick(STATUSES),
		evidence = pick({ "ran", "ran", "ran", " ", false }) or nil,
		blocked_reason = pick({ "no key", "no key", "no key", "", false }) or nil,
	}, 0)
end

local function cell(statuses, event)
	return `{statuses[event.feature.id] or "none"} {event.feature.status} {event.operation}`
end

local function is_legal(statuses, event)
	local feature = event.feature
	for id, status in statuses do
		if status == "in_progress" and feature.status == "in_progress" and id ~= feature.id then
			return false
		end
	end
	return table.find(LEGAL, cell(statuses, event)) ~= nil
		and (feature.status ~= "passing" or feature.evidence == "ran")
		and (feature.status ~= "blocked" or feature.blocked_reason == "no key")
end

local function statuses_of(state)
	local statuses = {}
	for _, feature in state_machine.list(state) do
		statuses[feature.id] = feature.status
		assert((feature.status == "in_progress") == (state.active == feature.id), "`active` disagrees with a status")
	end
	return statuses
end

local function line(operation, id, status, more)
	local feature = more or {}
	feature.id, feature.status = id, status
	return json.encode(state_machine.event(operation, feature, 0)) .. "\n"
end

local STARTED = line("create", "a", "not_started") .. line("transition", "a", "in_progress")

return {
	["random events are accepted exactly where the transition table allows them"] = function(t)
		local seen, cells = {}, 0
		for seed = 1, 60 do
			local pick, state, expected = generator(seed * 7919), state_machine.replay(""), {}
			for step = 1, 250 do
				local event = random_event(pick)
				local where, legal = cell(expected, event), is_legal(expected, event)
				local problem = state_machine.apply(state, event)
				assert((problem == nil) == legal, `seed {seed}, step {step}: {where}: {problem or "accepted"}`)
				if legal then
					expected[event.feature.id] = event.feature.status
				end
				t.equal(statuses_of(state), expected)
				if not seen[where] and legal == (table.find(LEGAL, where) ~= nil) then
					seen[where] = true
					cells += 1
				end
			end
		end
		t.equal(cells, (#STATUSES + 1) * #STATUSES * #OPERATIONS)
	end,

	["a random log folds to the state before its first bad line, and salvage keeps every good one"] = function(t)
		for seed = 1, 60 do
			local pick, expected, lines, good, bad = generator(seed * 104729), {}, {}, {}, {}
			local before = nil
			while #lines < 12 do
				local event = random_event(pick)
				local legal = is_legal(expected, event)
				if legal or pick({ 1, 2, 3, 4, 5, 6 }) + pick({ 1, 2, 3, 4, 5, 6 }) * pick({ 1, 2 }) == 2 then
					table.insert(lines, json.encode(event) .. "\n")
					if legal then
						expected[event.feature.id] = event.feature.status
						table.insert(good, lines[#lines])
					else
						before = before or table.clone(expected)
						table.insert(bad, #lines)
					end
				end
			end
			local state = state_machine.replay(table.concat(lines))
			t.equal(
				{ seed, statuses_of(state), state.corrupt and state.corrupt.line },
				{ seed, before or expected, bad[1] }
			)
			local salvaged, kept, dropped = state_machine.salvage(table.concat(lines))
			t.equal({ seed, statuses_of(salvaged), kept, #dropped }, { seed, expected, table.concat(good), #bad })
			t.equal(state_machine.replay(kept).corrupt, nil)
		end
	end,

	["each kind of bad line is named, with its number"] = function(t)
		local cases = {
			['{"kind":"feature/cha'] = "not JSON",
			["\255\254"] = "not JSON",
			["<<<<<<< HEAD"] = "not JSON",
			["7"] = "not a JSON object",
			["null"] = "not a JSON object",
			['{"kind":"note","version":1}'] = 'unknown kind "note"',
			['{"kind":"feature/change","version":2}'] = "unknown version 2",
			['{"kind":"feature/change","version":1}'] = "no feature with an id",
			[line("delete", "a", "in_progress")] = 'unknown operation "delete"',
			[line("transition", "a", "done")] = 'unknown status "done"',
			[line("create", "a", "not_started")] = "created twice",
			[line("update", "b", "not_started")] = "unknown feature b",
			[line("update", "a", "not_started")] = "an update changes the status",
			[line("transition", "a", "in_progress")] = "illegal transition",
			[line("transition", "a", "passing", { evidence = "trust me" })] = "passing without verify",
			[line("verify", "a", "passing")] = "passing without evidence",
			[line("transition", "a", "blocked")] = "blocked without a reason",
			[line("update", "a", "in_progress", { name = 3 })] = "name is not text",
			[line("update", "a", "in_progress", { dependencies = "b" })] = "not a list of ids",
		}
		for bad, reason in cases do
			local state = state_machine.replay(`{STARTED}\n{bad}`)
			t.equal({ state.corrupt.line, state.active }, { 4, "a" })
			t.contains(state.corrupt.reason, reason)
		end
	end,

	["a BOM, CRLF and blank lines change nothing"] = function(t)
		t.equal(state_machine.replay("\u{FEFF}" .. STARTED:gsub("\n", "\r\n \r\n")), state_machine.replay(STARTED))
	end,
}
