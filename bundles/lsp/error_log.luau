--!strict
-- Which of a server's errors are new. An error is told by its message, so one that has only moved is not.

local diagnostics = require("./protocol/diagnostics")

type Problem = diagnostics.Problem

--- A server may have both: rust-analyzer's own errors are pulled, and it publishes those of `cargo check`.
export type Route = "pulled" | "published"

type FileErrors = {
	pulled: { Problem },
	published: { Problem },
	--- Those that were there before, or have been reported.
	known: { Problem },
	--- Until a change has been made, whatever the server finds was there before.
	is_baseline: boolean,
}

export type ErrorLog = {
	files: { [string]: FileErrors },
	has_changes: boolean,
	--- Whether `take` was called since the last change.
	was_taken: boolean,
}

export type Finding = { path: string, line: number, message: string }

local error_log = {}

local function message_key(problem: Problem): string
	return (string.gsub(problem.message, "line %d+", "line"))
end

local function exact_key(problem: Problem): string
	return `{message_key(problem)}\n{problem.code}`
end

--- Pairs problems that have the same key, and returns those of each list that are left over.
local function unpaired(left: { Problem }, right: { Problem }, key: (Problem) -> string): ({ Problem }, { Problem })
	local function surplus(these: { Problem }, those: { Problem }): { Problem }
		local counts: { [string]: number } = {}
		for _, problem in those do
			counts[key(problem)] = (counts[key(problem)] or 0) + 1
		end
		local rest: { Problem } = {}
		for _, problem in these do
			local count = counts[key(problem)] or 0
			counts[key(problem)] = count - 1
			if count <= 0 then
				table.insert(rest, problem)
			end
		end
		return rest
	end
	return surplus(left, right), surplus(right, left)
end

--- Where several have one message, the text of their lines tells which is the new one.
local function without(problems: { Problem }, known: { Problem }): { Problem }
	local rest, rest_of_known = unpaired(problems, known, exact_key)
	return (unpaired(rest, rest_of_known, message_key))
end

local function joined(first: { Problem }, second: { Problem }): { Problem }
	return table.move(second, 1, #second, #first + 1, table.clone(first))
end

local function current(file: FileErrors): { Problem }
	return joined(file.pulled, without(file.published, file.pulled))
end

local function entry(log: ErrorLog, path: string): FileErrors
	local file = log.files[path] or { pulled = {}, published = {}, known = {}, is_baseline = not log.has_changes }
	log.files[path] = file
	return file
end

function error_log.new(): ErrorLog
	return { files = {}, has_changes = false, was_taken = false }
end

function error_log.set(log: ErrorLog, path: string, route: Route, problems: { Problem })
	local file = entry(log, path)
	if route == "pulled" then
		file.pulled = problems
	else
		file.published = problems
	end
	if file.is_baseline then
		file.known = current(file)
	end
end

--- What the server says of this file, up to the next change, is not new.
function error_log.begin_baseline(log: ErrorLog, path: string)
	entry(log, path).is_baseline = true
end

--- Mended errors are forgotten only now, since a server may withdraw its errors for a moment while it works.
--- What is gone only between two changes of one step, as in the middle of a rename, is not mended either.
function error_log.note_change(log: ErrorLog)
	log.has_changes = true
	for _, file in log.files do
		file.is_baseline = false
		if log.was_taken then
			file.known = without(file.known, without(file.known, current(file)))
		end
	end
	log.was_taken = false
end

function error_log.forget(log: ErrorLog, path: string)
	log.files[path] = nil
end

--- A published error on the line of a pulled one is most likely the same, in a compiler's words.
local function is_echo(file: FileErrors, problem: Problem): boolean
	if table.find(file.pulled, problem) then
		return false
	end
	for _, pulled in file.pulled do
		if pulled.line == problem.line then
			return true
		end
	end
	return false
end

--- The new errors, which are known from then on.
function error_log.take(log: ErrorLog): { Finding }
	local findings: { Finding } = {}
	log.was_taken = true
	for path, file in log.files do
		local listed: { [string]: boolean } = {}
		for _, problem in without(current(file), file.known) do
			table.insert(file.known, problem)
			local row = `{problem.line} {problem.message}`
			if not listed[row] and not is_echo(file, problem) then
				listed[row] = true
				table.insert(findings, { path = path, line = problem.line, message = problem.message })
			end
		end
	end
	return findings
end

return error_log
