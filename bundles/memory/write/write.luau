--!strict
-- memory_write: the preview, the question to the person, and the write.

local diff = require("@wrench/diff")
local hash = require("@wrench/hash")
local journal = require("./journal")
local json = require("@wrench/json")
local lock = require("./lock")
local planner = require("./planner")
local rules = require("../vault/rules")
local transaction = require("./transaction")
local truncate = require("../truncate")
local vault = require("../vault/vault")

type Change = planner.Change

local MAX_DIFF = 16000
local FOLDERS = { "memory/events", "memory/index", "projects" }
local STUBS: { [string]: string } =
	{ ["memory/user_profile.md"] = "# User profile\n", ["memory/rules.md"] = "# Rules\n" }

local write = {}

local function request_for(ctx: Context, config: vault.Config, args: any, agent: Agent): planner.Request
	return { ctx = ctx, root = vault.root(ctx, config), core_min = config.core_min, session = agent.id, args = args }
end

local function difference(changes: { Change }): string
	local parts: { string } = {}
	for index, change in changes do
		local before = change.before or ""
		local after = if change.entry_id then before .. change.content else change.content
		-- A model writes LF, which in a CRLF file would hide the real change among all the other lines.
		local hunks = diff.unified(vault.normalise(before), vault.normalise(after))
		parts[index] = `--- {change.path}\n+++ {change.path}\n{hunks}`
	end
	return table.concat(parts)
end

local function unsearched_warning(change: Change): string
	return if vault.is_searched(change.path) or change.path == rules.CORE_PATH
		then ""
		else "; recall will not find it, as it is not the profile, the rules, an event or under projects/"
end

--- One line for each thing that applying would do, and the unfinished transactions.
local function effects(ctx: Context, root: string, changes: { Change }): ({ string }, { any })
	local lines: { string } = {}
	local pending = json.array()
	for _, change in changes do
		local verb = if change.entry_id then "append to" elseif change.before then "replace" else "create"
		table.insert(lines, `{verb} {root}/{change.path} ({#change.content} bytes){unsearched_warning(change)}`)
	end
	local status = lock.status(ctx, root)
	local records = journal.list(ctx, root)
	if status and status.stale then
		table.insert(lines, `take over a stale lock ({status.stale})`)
	end
	for _, record in journal.unfinished(records) do
		table.insert(lines, `recover transaction {record.id} ({record.state})`)
		table.insert(pending, { transaction_id = record.id, state = record.state })
	end
	local expired = #journal.expired(records)
	if expired > 0 and #changes > 0 then
		table.insert(lines, `prune the records of {expired} old transactions`)
	end
	return lines, pending
end

local function preview(request: planner.Request, changes: { Change }): (string, any)
	local lines, pending = effects(request.ctx, request.root, changes)
	local data: any = { applied = false, pending = pending, summary = "dry run" }
	if #lines == 0 then
		return "Dry run: there is nothing to recover.", data
	end
	local output = `Dry run: nothing was written. With apply, this would:\n- {table.concat(lines, "\n- ")}\n`
	if request.args.op == "replace" then
		local before = changes[1].before
		data.sha256 = if before then hash.sha256(before) else "absent"
		output ..= `expectedSha256: {data.sha256}\n`
	elseif request.args.op == "raw" then
		output ..= "The id and time below are made anew when it is applied.\n"
	end
	data.diff = truncate.to_bytes(difference(changes), MAX_DIFF)
	return `{output}\n{data.diff}`, data
end

local function create_skeleton(ctx: Context, root: string)
	for _, folder in FOLDERS do
		ctx.fs.mkdir(`{root}/{folder}`)
	end
	for name, content in STUBS do
		-- The write itself, or another writer, may have made the file.
		pcall(ctx.fs.write, `{root}/{name}`, content, { mode = "create" } :: WriteOptions)
	end
end

local function apply(request: planner.Request, draft: planner.Plan): (string, any)
	local ctx: Context = request.ctx
	local root: string = request.root
	local is_new = not ctx.fs.stat(root)
	if is_new and #draft.changes == 0 then
		return "There is nothing to recover.", { applied = true, recovered = json.array() }
	end
	local result = transaction.run(ctx, root, request.session, draft, function()
		return planner.plan(request)
	end)
	if is_new then
		create_skeleton(ctx, root)
	end
	ctx.emit("memory/written", { vault = root })

	local lines: { string } = {}
	local changes: { Change } = result.plan.changes
	for _, outcome in result.recovered do
		table.insert(lines, `Recovered transaction {outcome.transaction_id}: {outcome.state} ({outcome.reason}).`)
	end
	for _, change in changes do
		local what = if change.entry_id then `Appended entry {change.entry_id} to` else "Wrote"
		table.insert(lines, `{what} {root}/{change.path}{unsearched_warning(change)}.`)
	end
	table.move(result.warnings, 1, #result.warnings, #lines + 1, lines)
	return if #lines > 0 then table.concat(lines, "\n") else "There is nothing to recover.",
		{
			applied = true,
			transaction_id = result.transaction_id,
			entry_id = if changes[1] then changes[1].entry_id else nil,
			recovered = result.recovered,
		}
end

function write.run(ctx: Context, config: vault.Config, args: any, agent: Agent): (string, any)
	local request = request_for(ctx, config, args, agent)
	local draft = planner.plan(request)
	if args.apply then
		return apply(request, draft)
	end
	return preview(request, draft.changes)
end

--- The gate's answer to a call with `apply`. Nobody is asked about a write that would be refused anyway.
function write.consent(ctx: Context, config: vault.Config, args: any, agent: Agent): Decision
	if agent.permissions == "read-only" then
		return { kind = "deny", reason = "memory cannot be written in read-only mode" }
	end
	local ok, decision = pcall(function(): Decision
		local request = request_for(ctx, config, args, agent)
		local changes = planner.plan(request).changes
		-- The question shows the arguments, which hold a new entry whole but not what a replacement removes.
		if args.op ~= "raw" and #changes > 0 and ctx.app.info().interactive then
			ctx.ui.print(difference(changes), "diff")
		end
		local lines = effects(ctx, request.root, changes)
		local reason = if #lines > 0 then table.concat(lines, "; ") else "recover interrupted writes, if there are any"
		return { kind = "ask", human = true, reason = `it will {reason}` }
	end)
	return if ok then decision else { kind = "deny", reason = tostring(decision) }
end

return write
