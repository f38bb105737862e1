--!strict
-- Waits a short while for a server, and words its new errors for the model.

local error_log = require("./error_log")
local path = require("@wrench/path")
local pool = require("./pool")
local server = require("./server")

local MAX_LISTED = 15

export type Report = { text: string, summary: string }

local feedback = {}

function feedback.count(amount: number, noun: string): string
	return if amount == 1 then `1 {noun}` else `{amount} {noun}s`
end

function feedback.short_path(agent: Agent, file: string): string
	return path.relative(file, agent.cwd) or file
end

--- Brings the server up to date, and waits at most `timeout` for the errors of `files`.
function feedback.wait(slot: pool.Slot, files: { string }, timeout: number)
	local running = slot.server
	local is_behind = running.finished < slot.overdue.round and timeout <= slot.overdue.waited
	local round = server.sync(running)
	local is_done = running.changed.wait(function()
		return server.has_checked(running, round, files)
	end, if is_behind then 0 else timeout)
	if not is_done and not is_behind then
		slot.overdue = { round = round, waited = timeout }
	end
end

--- The errors that nobody has been told of yet, those of `edited` first; nil if there are none.
function feedback.take(agent: Agent, slot: pool.Slot, edited: { string }): Report?
	local findings = error_log.take(slot.server.errors)
	if #findings == 0 then
		return nil
	end
	table.sort(findings, function(a: error_log.Finding, b: error_log.Finding): boolean
		local is_edited = table.find(edited, a.path) ~= nil
		if is_edited ~= (table.find(edited, b.path) ~= nil) then
			return is_edited
		end
		return if a.path == b.path then a.line < b.line else a.path < b.path
	end)
	local summary = feedback.count(#findings, "new error")
	local lines = { `{slot.server.spec.program} reports {summary}:` }
	for index = 1, math.min(#findings, MAX_LISTED) do
		local finding = findings[index]
		table.insert(lines, `{feedback.short_path(agent, finding.path)}:{finding.line}: {finding.message}`)
	end
	if #findings > MAX_LISTED then
		table.insert(lines, `[and {#findings - MAX_LISTED} more]`)
	end
	return { text = table.concat(lines, "\n"), summary = summary }
end

return feedback
