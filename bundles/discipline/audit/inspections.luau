--!strict
-- The probes that look into a file's structure.

local command = require("../lib/command")
local fold = require("../features/fold")
local folders = require("../lib/folder")
local format = require("../features/format")
local json = require("@wrench/json")
local path = require("@wrench/path")
local probes = require("./probes")
local regex = require("@wrench/regex")
local storage = require("../features/storage")
local text = require("@wrench/text")

local ARTIFACTS = folders.ARTIFACTS
local MAX_ENTRY_LINES = 200
local MAX_SNAPSHOT_BYTES = 6144
local MAX_SNAPSHOT_LINE = 512

local inspections = {}

function inspections.entry_is_short(repository: any): (boolean, string)
	local file = repository.read(ARTIFACTS.entry)
	if not file then
		return false, probes.absent(ARTIFACTS.entry)
	end
	local count = #text.lines(file.text)
	return count <= MAX_ENTRY_LINES, `{file.name} has {count} lines`
end

--- Go writes no go.sum for a module without dependencies.
function inspections.needs_no_lockfile(repository: any): (boolean, string)
	local file = repository.read({ "go.mod" })
	return file ~= nil and not regex.test([[(?m)^\s*require\b]], file.text), "go.mod requires nothing"
end

function inspections.snapshots_are_small(repository: any): (boolean, string)
	local sizes: { string } = {}
	for _, names in { ARTIFACTS.progress, ARTIFACTS.handoff } do
		local file = repository.read(names)
		if not file then
			continue
		elseif file.size > MAX_SNAPSHOT_BYTES then
			return false, `{file.name} has {file.size} bytes`
		end
		for number, line in text.lines(file.text) do
			local length = utf8.len(line) or #line
			if length > MAX_SNAPSHOT_LINE then
				return false, `{file.name}:{number} has {length} characters`
			end
		end
		table.insert(sizes, `{file.name} has {file.size} bytes`)
	end
	return #sizes > 0, if #sizes > 0 then table.concat(sizes, ", ") else "no progress log or handoff"
end

local function features_of(repository: any): ({ any }?, string)
	local book: { log: string?, state: any, import: { name: string }? }? = repository.book
	if not book then
		return nil, repository.unreadable
	elseif book.state.corrupt then
		return nil, storage.describe(book.state.corrupt)
	elseif not book.log and not book.import and not repository.find({ format.LIST }) then
		return nil, `no {format.LIST}`
	end
	return fold.list(book.state), `{if book.import then book.import.name else "the list"} holds {#book.state.order}`
end

function inspections.features_are_sound(repository: any): (boolean, string)
	local features, evidence = features_of(repository)
	return features ~= nil, evidence
end

function inspections.list_matches_log(repository: any): (boolean, string)
	local features, evidence = features_of(repository)
	if not features then
		return false, evidence
	elseif repository.book.import then
		return false, `{repository.book.import.name} has no log behind it`
	end
	local same, listed = pcall(function()
		return json.encode(json.decode(repository.fs.read(path.join(repository.root, format.LIST))).features)
	end)
	same = same and listed == json.encode(features)
	return same, `{format.LIST} {if same then "matches" else "differs from"} the log`
end

function inspections.features_can_fail(repository: any): (boolean, string)
	local features, evidence = features_of(repository)
	if not features then
		return false, evidence
	end
	for _, feature in features do
		if not fold.is_filled(feature.verification) then
			return false, `{feature.id} has no command`
		elseif command.cannot_fail(feature.verification) then
			return false, `{feature.id} has \`{text.head(feature.verification, 80)}\``
		end
	end
	return true, evidence
end

function inspections.gate_checks_something(repository: any): (boolean, string)
	local names = { "scripts/check.sh", ".ci/run", "scripts/test.sh", "check.sh", "init.sh" }
	local file = repository.read(names)
	if not file then
		return false, probes.absent(names)
	end
	local idle = command.cannot_fail(file.text) or string.find(file.text, command.NO_CHECK, 1, true) ~= nil
	return not idle, if idle then `{file.name} checks nothing` else `found {file.name}`
end

return inspections
