--!strict

local checks = require("./checks")
local folders = require("../lib/folder")
local probes = require("./probes")
local storage = require("../features/storage")

local SUBSYSTEMS = { "instructions", "tools", "environment", "state", "feedback" }

type Repository = probes.Repository

type Item = {
	id: string,
	level: string,
	subsystem: string,
	title: string,
	passed: boolean,
	evidence: string,
	fix: string?,
}

local function open_repository(fs: Fs, given: string?): Repository
	local folder = folders.open(fs, given)
	local ok, feature_log = pcall(storage.open, fs, folder.root)
	if ok then
		return { fs = fs, folder = folder, feature_log = feature_log }
	end
	return { fs = fs, folder = folder, log_error = string.match(tostring(feature_log), "[^\n]*") }
end

local function run_check(repository: Repository, check: checks.Check): Item
	-- A file that cannot be read fails the checks that need it, and no others.
	local ok, holds, evidence = pcall(check.probe, repository)
	local passed = ok and holds == true
	return {
		id = check.id,
		level = if string.sub(check.id, 1, 1) == "C" then "critical" else "recommended",
		subsystem = check.subsystem,
		title = check.title,
		passed = passed,
		evidence = if ok then evidence else tostring(holds),
		fix = if passed then nil else check.fix,
	}
end

local function count_passed(items: { Item }, subsystem: string?, level: string?): (number, number)
	local passed = 0
	local total = 0
	for _, item in items do
		if item.subsystem == (subsystem or item.subsystem) and item.level == (level or item.level) then
			passed += if item.passed then 1 else 0
			total += 1
		end
	end
	return passed, total
end

local function score(items: { Item }, subsystem: string): number
	local passed, total = count_passed(items, subsystem)
	local met, critical = count_passed(items, subsystem, "critical")
	return math.min(1 + math.round(4 * passed / total), if met < critical then 2 else 5)
end

local function section(items: { Item }, level: string): string
	local rows: { Item } = {}
	for _, item in items do
		if item.level == level then
			table.insert(rows, item)
		end
	end
	table.sort(rows, function(a: Item, b: Item)
		return (tonumber(string.sub(a.id, 2)) or 0) < (tonumber(string.sub(b.id, 2)) or 0)
	end)
	local lines = { string.upper(level) }
	for _, item in rows do
		local mark = if item.passed then "pass" elseif level == "critical" then "FAIL" else "warn"
		table.insert(lines, `{mark} {item.id} {item.title} ({item.evidence})`)
		if item.fix then
			table.insert(lines, `     fix: {item.fix}`)
		end
	end
	return table.concat(lines, "\n")
end

local function audit(fs: Fs, given: string?): (string, any)
	local repository = open_repository(fs, given)
	local items: { Item } = {}
	for index, check in checks do
		items[index] = run_check(repository, check)
	end

	local scores: { [string]: number } = {}
	local shown: { string } = {}
	local weakest = SUBSYSTEMS[1]
	for index, subsystem in SUBSYSTEMS do
		scores[subsystem] = score(items, subsystem)
		shown[index] = `{subsystem} {scores[subsystem]}/5`
		weakest = if scores[subsystem] < scores[weakest] then subsystem else weakest
	end
	local met, critical = count_passed(items, nil, "critical")
	local followed, recommended = count_passed(items, nil, "recommended")
	local verdict = if met == critical then "PASS" else "FAIL"
	local summary = `{verdict}: {met}/{critical} critical, {followed}/{recommended} recommended`
	local advice = if scores[weakest] < 5 then `. Improve {weakest} first.` else ""
	local head = `{summary}\nScores: {table.concat(shown, ", ")}{advice}`
	return `{head}\n\n{section(items, "critical")}\n\n{section(items, "recommended")}`,
		{ summary = summary, error = met < critical, items = items, scores = scores }
end

local plugin: Plugin = {
	name = "discipline-audit",
	description = "The agent_discipline_audit tool.",
	inject = { "tools", "fs" },
	permissions = { read = "session" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "agent_discipline_audit",
			description = "Score a repository's instructions, tools, environment, state and feedback, with fixes. "
				.. "Runs nothing.",
			parameters = folders.PARAMETERS,
			read_only = true,
			run = function(args: { path: string? })
				return audit(ctx.fs, args.path)
			end,
		})
	end,
}

return plugin
