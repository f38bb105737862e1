--!strict
-- What the ledger says of a call. Arguments and results may be large or private, so it holds their hashes.

local hash = require("@wrench/hash")
local json = require("@wrench/json")
local text = require("@wrench/text")
local time = require("@wrench/time")

local MAX_TEXT = 500
local MAX_LABELS = 12

type Labels = { [string]: string }

local entry = {}

function entry.shorten(value: string): string
	local line = text.trim((string.gsub(text.clean(text.head(value, 4 * MAX_TEXT)), "[\n\t ]+", " ")))
	return text.excerpt(line, MAX_TEXT)
end

--- The short strings of these tables. Where two have a key, the first wins.
function entry.labels(...: any): Labels?
	local labels: Labels = {}
	local count = 0
	for index = 1, select("#", ...) do
		local given = select(index, ...)
		for key, value in (if type(given) == "table" then given else {}) :: { [any]: any } do
			local is_name = type(key) == "string" and #key <= 32 and string.find(key, "^[%w_]+$") ~= nil
			if is_name and type(value) == "string" and not labels[key] and count < MAX_LABELS then
				labels[key] = entry.shorten(value)
				count += 1
			end
		end
	end
	return if count > 0 then labels else nil
end

--- What is entered if the call never reports a result.
function entry.begun(event: ToolEvent, task: string, labels: any): any
	return {
		time = time.format(time.now()),
		task = task,
		session = event.agent.id,
		call = entry.shorten(event.id),
		parent = event.parent and entry.shorten(event.parent),
		caller = event.caller,
		tool = entry.shorten(event.name),
		args = hash.sha256(json.encode(event.args)),
		labels = entry.labels(labels),
		outcome = "unknown",
		reason = "Wrench ended before the result; the call may have run",
	}
end

function entry.ended(event: ToolEvent, task: string, labels: any): any
	local decision: any = event.decision
	local result: any = event.result
	local fields = entry.begun(event, task, nil)
	fields.decision = decision.kind
	fields.by = decision.by
	fields.asked = decision.asked
	fields.reason = decision.reason and entry.shorten(decision.reason)
	fields.outcome = if decision.kind ~= "allow" then "denied" elseif result.error then "error" else "ok"
	fields.result = hash.sha256(result.text)
	fields.ms = math.round(event.ms or 0)
	fields.labels = entry.labels(labels, type(result.data) == "table" and result.data.evidence)
	return fields
end

return entry
