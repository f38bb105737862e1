--!strict
-- memory_trajectory_review: where the user corrected the agent, and which tools failed, from Wrench's own logs.

local json = require("@wrench/json")
local path = require("@wrench/path")
local regex = require("@wrench/regex")
local text = require("@wrench/text")
local time = require("@wrench/time")
local truncate = require("../truncate")

type Args = {
	days: number?,
	maxSessions: number?,
	maxItems: number?,
	minToolErrors: number?,
	cwd: string?,
	allWorkspaces: boolean?,
	json: boolean?,
}
type Tally = { tool: string, plugin: string?, calls: number, errors: number, rate: number }
type Review = { since: number, seen: { [string]: boolean }, corrections: { any }, tallies: { [string]: Tally } }

local CORRECTION = "^(不对|不是(这个|这样|我要的)|你还?没|还没|仍然?没|我说的是|我需要(了解|的是)|请先?修|纠正|错了|有误|实际并非"
	.. "|(no|nope)[,.!]|(wrong|incorrect|not (that|this|what i|quite|like that)|(that|this|it)(['’]s| is) (wrong|incorrect|not)"
	.. "|you (forgot|missed|ignored|broke|misunderstood|didn['’]t|did not|haven['’]t|have not|still)|i (said|meant|told you|asked for)"
	.. "|(it |that )?still (not|fails|failing|broken|wrong|doesn['’]t|does not)|that (didn['’]t|did not) work)(?-u:\\b))"
local MAX_MESSAGE = 480
local ADVICE = "Make a rule after three repeats in 14 days, or one serious case."

local function is_new(review: Review, key: string): boolean
	local seen = review.seen[key]
	review.seen[key] = true
	return not seen
end

local function scan(review: Review, session: SessionInfo, records: { LogRecord })
	local has_answered = false
	for _, record in records do
		has_answered = has_answered or record.type == "assistant"
		if record.time < review.since then
			continue
		end
		if record.type == "user" and not record.source and has_answered then
			local message = truncate.to_line(record.text, MAX_MESSAGE)
			local folded = text.fold(message)
			if regex.test(CORRECTION, folded) and is_new(review, `{session.cwd}\n{folded}`) then
				table.insert(review.corrections, {
					time = time.format(record.time),
					session = session.id,
					cwd = session.cwd,
					message = message,
					source = `{session.id}#{record.seq}`,
				})
			end
		elseif (record.type == "result" or record.type == "call_result") and not record.denied_by then
			-- A fork repeats the records of the session that it came from.
			if is_new(review, `{record.time} {record.seq} {record.id}`) then
				local tally: Tally = review.tallies[record.name]
					or { tool = record.name, calls = 0, errors = 0, rate = 0 }
				review.tallies[record.name] = tally
				tally.calls += 1
				tally.errors += if record.error then 1 else 0
				tally.rate = math.round(tally.errors / tally.calls * 1000) / 10
			end
		end
	end
end

local function failing(ctx: Context, tallies: { [string]: Tally }, least: number): { Tally }
	for _, tool in ctx.tools.list() do
		if tallies[tool.name] then
			tallies[tool.name].plugin = tool.plugin
		end
	end
	local found: { Tally } = {}
	for _, tally in tallies do
		if tally.errors >= least then
			table.insert(found, tally)
		end
	end
	table.sort(found, function(a: Tally, b: Tally): boolean
		return if a.errors ~= b.errors then a.errors > b.errors else a.tool < b.tool
	end)
	return found
end

local function checklist(report: any): string
	local lines =
		{ `Trajectory review of {report.scope}. {report.note}`, "", `User corrections: {#report.corrections}` }
	for _, item in report.corrections do
		table.insert(lines, `- [ ] {item.time} {item.source}: {item.message}`)
		table.insert(lines, "      situation → mistake → root cause → what to do first next time:")
	end
	table.insert(lines, `\nTools with errors: {#report.tools}`)
	for _, tally in report.tools do
		table.insert(lines, `- [ ] {tally.tool}: {tally.errors} of {tally.calls} calls failed ({tally.rate}%)`)
	end
	return table.concat(lines, "\n")
end

local trajectory = {}

function trajectory.run(ctx: Context, _: any, args: Args, agent: Agent): any
	local days = args.days or 14
	local most = args.maxItems or 20
	local cwd = ctx.fs.resolve(path.join(agent.cwd, args.cwd or "."))
	local review: Review = { since = time.now() - days * 86400000, seen = {}, corrections = {}, tallies = {} }
	local read = 0
	local note = ADVICE
	for _, session in ctx.session.list({ all = args.allWorkspaces or cwd ~= agent.cwd, limit = 10000 }) do
		if read == (args.maxSessions or 20) or session.modified < review.since then
			break
		elseif args.allWorkspaces or session.cwd == cwd then
			read += 1
			local ok, records = pcall(ctx.session.read, session.id)
			if ok then
				scan(review, session, records)
			else
				note ..= ` Session {session.id} was skipped: {records}.`
			end
		end
	end
	table.sort(review.corrections, function(a: any, b: any): boolean
		return a.time > b.time
	end)

	local function first(items: { any }): { any }
		return json.array(table.move(items, 1, math.min(#items, most), 1, {}))
	end
	local report = {
		scope = `{if args.allWorkspaces then "all workspaces" else cwd}, last {days} days, sessions read: {read}`,
		note = note,
		corrections = first(review.corrections),
		tools = first(failing(ctx, review.tallies, args.minToolErrors or 3)),
	}
	return if args.json then report else checklist(report)
end

return trajectory
