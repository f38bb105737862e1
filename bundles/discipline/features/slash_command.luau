--!strict

local format = require("./format")
local service = require("./service")
local state_machine = require("./state_machine")
local storage = require("./storage")
local text = require("@wrench/text")

local STATUSES = { "in_progress", "blocked", "not_started", "passing" }

local function one_line(value: string): string
	return (string.gsub(value, "%s+", " "))
end

local function status_note(feature: state_machine.Feature): string
	if feature.status == "blocked" then
		return ` ({feature.blocked_reason})`
	elseif feature.status == "not_started" and feature.imported_status then
		return ` (imported as {feature.imported_status})`
	elseif feature.status == "not_started" and #(feature.dependencies or {}) > 0 then
		return ` (after {table.concat(feature.dependencies, ", ")})`
	end
	return ""
end

local function overview(listing: service.Listing): string
	local lines: { string } = {}
	if listing.corrupt then
		table.insert(lines, storage.describe(listing.corrupt))
		table.insert(lines, "This is the state before that line. /features repair drops bad lines, and keeps a copy.")
	elseif #listing.features == 0 then
		return "There are no features yet. Ask the agent to plan some."
	elseif listing.hand_kept then
		table.insert(lines, `From the hand-kept {listing.hand_kept}, which the first change will import.`)
	end
	for _, status in STATUSES do
		local rows: { string } = {}
		for _, feature in listing.features do
			if feature.status == status then
				local name = if feature.name and feature.name ~= feature.id then `: {feature.name}` else ""
				table.insert(rows, `  {one_line(feature.id .. name .. status_note(feature))}`)
			end
		end
		if #rows > 0 then
			table.insert(lines, `{status} ({#rows})\n{table.concat(rows, "\n")}`)
		end
	end
	return table.concat(lines, "\n")
end

local function detail(feature: state_machine.Feature, corrupt: state_machine.Fault?): string
	local lines: { string } = { `{feature.id}: {feature.name or ""}`, `{feature.status}{status_note(feature)}` }
	if corrupt then
		table.insert(lines, 1, storage.describe(corrupt))
	end
	if (feature.description or "") ~= "" then
		table.insert(lines, tostring(feature.description))
	end
	table.insert(lines, feature.evidence or `verify: {feature.verification or ""}`)
	return table.concat(lines, "\n")
end

local function repaired(outcome: storage.Repair): string
	if not outcome.kept then
		return `No line of the log is bad. If it has events, {format.LIST} now matches them.`
	end
	local lines: { string } = {}
	for index, fault in outcome.dropped do
		lines[index] = `Dropped line {fault.line}: {fault.reason}`
	end
	table.insert(lines, `The log as it was is in {outcome.kept}.`)
	return table.concat(lines, "\n")
end

local function respond(features: service.Service, word: string): string
	if word == "" then
		return overview(features.list())
	end
	return if word == "repair" then repaired(features.repair()) else detail(features.get(word))
end

local plugin: Plugin = {
	name = "command-features",
	description = "/features, to see the board and to repair its log.",
	inject = { "commands", "ui", "features" },
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "features",
			description = "Show the feature board or one feature, or repair the log",
			usage = "[ID|repair]",
			during_turn = { "" },
			run = function(line: string): string?
				ctx.ui.print(respond(ctx.features, text.trim(line)), "text")
				return nil
			end,
			complete = function(): { string }
				local words: { string } = { "repair" }
				for _, feature in ctx.features.list().features do
					table.insert(words, feature.id :: string)
				end
				return words
			end,
		})
	end,
}

return plugin
