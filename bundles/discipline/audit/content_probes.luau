--!strict
-- The probes that look into a file's structure.

local command = require("../lib/command")
local folders = require("../lib/folder")
local format = require("../features/format")
local json = require("@wrench/json")
local path = require("@wrench/path")
local probes = require("./probes")
local regex = require("@wrench/regex")
local state_machine = require("../features/state_machine")
local storage = require("../features/storage")
local text = require("@wrench/text")

type Repository = probes.Repository

local ARTIFACTS = folders.ARTIFACTS
local MAX_ENTRY_LINES = 200
local MAX_SNAPSHOT_BYTES = 6144
local MAX_SNAPSHOT_LINE = 512

local content_probes = {}

function content_probes.entry_is_short(repository: Repository): (boolean, string)
	local file = repository.folder.read(ARTIFACTS.entry)
	if not file then
		return false, probes.absent(ARTIFACTS.entry)
	end
	local count = #text.lines(file.text)
	return count <= MAX_ENTRY_LINES, `{file.name} has {count} lines`
end

--- Go writes no go.sum for a module without dependencies.
function content_probes.needs_no_lockfile(repository: Repository): (boolean, string)
	local file = repository.folder.read({ "go.mod" })
	return file ~= nil and not regex.test([[(?m)^\s*require\b]], file.text), "go.mod requires nothing"
end

function content_probes.snapshots_are_small(repository: Repository): (boolean, string)
	local sizes: { string } = {}
	for _, names in { ARTIFACTS.progress, ARTIFACTS.handoff } do
		local file = repository.folder.read(names)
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

local function features_of(repository: Repository): ({ state_machine.Feature }?, string)
	local feature_log = repository.feature_log
	if not feature_log then
		return nil, repository.log_error or ""
	elseif feature_log.state.corrupt then
		return nil, storage.describe(feature_log.state.corrupt)
	elseif not feature_log.content and not feature_log.import and not repository.folder.find({ format.LIST }) then
		return nil, `no {format.LIST}`
	end
	return state_machine.list(feature_log.state),
		`{if feature_log.import then feature_log.import.name else "the list"} holds {#feature_log.state.order}`
end

function content_probes.features_are_valid(repository: Repository): (boolean, string)
	local features, evidence = features_of(repository)
	return features ~= nil, evidence
end

function content_probes.list_matches_log(repository: Repository): (boolean, string)
	local features, evidence = features_of(repository)
	local hand_kept = repository.feature_log and repository.feature_log.import
	if not features then
		return false, evidence
	elseif hand_kept then
		return false, `{hand_kept.name} has no log behind it`
	end
	local same, listed = pcall(function()
		return json.encode(json.decode(repository.fs.read(path.join(repository.folder.root, format.LIST))).features)
	end)
	same = same and listed == json.encode(features)
	return same, `{format.LIST} {if same then "matches" else "differs from"} the log`
end

function content_probes.features_can_fail(repository: Repository): (boolean, string)
	local features, evidence = features_of(repository)
	if not features then
		return false, evidence
	end
	for _, feature in features do
		if not state_machine.is_filled(feature.verification) then
			return false, `{feature.id} has no command`
		elseif command.cannot_fail(feature.verification) then
			return false, `{feature.id} has \`{text.head(feature.verification, 80)}\``
		end
	end
	return true, evidence
end

function content_probes.gate_checks_something(repository: Repository): (boolean, string)
	local names = { "scripts/check.sh", ".ci/run", "scripts/test.sh", "check.sh", "init.sh" }
	local file = repository.folder.read(names)
	if not file then
		return false, probes.absent(names)
	end
	local checks_nothing = command.cannot_fail(file.text) or string.find(file.text, command.NO_CHECK, 1, true) ~= nil
	return not checks_nothing, if checks_nothing then `{file.name} checks nothing` else `found {file.name}`
end

return content_probes
