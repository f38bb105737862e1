--!strict
-- Works out which files some calls changed, and which snapshot has each as it was.

local attribution = require("./attribution")
local shared_log = require("./shared_log")
local turn_log = require("./turn_log")

export type Step = {
	path: string,
	--- What the first call that changed it did, and the snapshot from before that call.
	change: Change,
	snapshot: string,
	--- Whether that call's snapshots hold only declared files, and the last call that changed it.
	exact: boolean,
	last: turn_log.RecordedCall,
	--- Where its content was before the calls moved it here, and whether a move began or ended here.
	origin: string?,
	moved: boolean,
	--- Something other than these calls has changed it, or may have.
	contested: boolean,
	--- Only a call in the background is known to have been running when it changed.
	unsure: boolean,
}

--- Something that cannot be put back.
export type Loss = { what: string, why: string }

export type Plan = {
	steps: { Step },
	lost: { Loss },
	--- The commit that was checked out, if the calls moved HEAD.
	commit: string?,
}

--- A file, with the snapshots from before the first call that changed it and after the last.
export type NetChange = { path: string, kind: "added" | "removed" | "changed", from: string, to: string }

type Draft = { plan: Plan, steps: { [string]: Step }, changes: attribution.Changes }

local plans = {}

function plans.lose(plan: Plan, what: string, why: string)
	table.insert(plan.lost, { what = what, why = why })
end

local function comparer(ctx: Context): attribution.Changes
	local known: { [string]: { [string]: Change } } = {}
	return function(from: string, to: string): { [string]: Change }
		local key = `{from} {to}`
		if not known[key] then
			local by_path: { [string]: Change } = {}
			for _, change in ctx.fs.compare(from, to, { all = true }) do
				by_path[change.path] = change
			end
			known[key] = by_path
		end
		return known[key]
	end
end

local function add_change(draft: Draft, call: turn_log.RecordedCall, change: Change): Step
	local file = change.path
	local step = draft.steps[file]
	local is_within_last = step ~= nil and call.began < step.last.ended
	-- A write inside a wider call has the content of an ignored file, which the wider one lacks.
	if not step or is_within_last and call.exact and step.change.ignored and not step.exact then
		local late = if call.late and change.kind == "added" then call.late[file] else nil
		local rewritten: Change = { path = file, kind = "changed", kept = true }
		local created: Step = {
			path = file,
			change = if late then rewritten else change,
			snapshot = late or call.before,
			exact = call.exact == true,
			last = if step then step.last else call,
			moved = false,
			contested = false,
			unsure = true,
		}
		step = created
		draft.steps[file] = created
	elseif not is_within_last and draft.changes(step.last.after :: string, call.before)[file] then
		step.contested = true
	end
	step.unsure = step.unsure and call.unsure == true
	step.last = if call.ended >= step.last.ended then call else step.last
	return step
end

local function add_call(draft: Draft, call: turn_log.RecordedCall, others: { shared_log.SharedCall })
	local after = call.after :: string
	local changes = draft.changes(call.before, after)
	local owners: { [string]: attribution.Owner } = if call.exact or next(changes) == nil
		then {}
		else attribution.owners(draft.changes, others, call.before, after)
	local origins: { [Step]: string } = {}
	for file, change in changes do
		if change.commit then
			draft.plan.commit = draft.plan.commit or change.commit
		elseif owners[file] ~= "theirs" then
			local step = add_change(draft, call, change)
			step.contested = step.contested or owners[file] == "unknown"
			if change.moved_from then
				local source = draft.steps[change.moved_from]
				origins[step] = source and source.origin or change.moved_from
			end
		end
	end
	for step, origin in origins do
		step.origin = origin
		step.moved = true
		if draft.steps[origin] then
			draft.steps[origin].moved = true
		end
	end
end

--- A file that turns up in a moved folder, with no call having put it there, came along while that was ignored.
local function came_unseen(steps: { [string]: Step }, file: string?): boolean
	local step = if file then steps[file] else nil
	if not step or step.change.kind == "added" then
		return false
	end
	local folder = string.match(step.path, "^(.*)/")
	while folder do
		local outer = steps[folder]
		if outer and outer.origin and outer.change.kind == "added" then
			return true
		end
		folder = string.match(folder, "^(.*)/")
	end
	return false
end

--- Whether a step can and should be carried out. Says why not, where the user would expect it.
local function is_due(plan: Plan, step: Step): boolean
	local change = step.change
	if step.moved then
		return true
	elseif not change.kept then
		plans.lose(plan, step.path, if change.ignored then "it is ignored" else "it was too large to record")
		return false
	elseif step.exact or change.kind ~= "added" then
		return true
	elseif change.old and not change.ignored and not change.folder then
		plans.lose(plan, step.path, "it existed before under another name, so it was left")
	end
	return not change.old and not change.ignored
end

local function add_steps(ctx: Context, plan: Plan, calls: { turn_log.RecordedCall }, others: { shared_log.SharedCall })
	local draft: Draft = { plan = plan, steps = {}, changes = comparer(ctx) }
	for _, call in calls do
		if not call.after then
			call.after = ctx.fs.snapshot(nil, if call.exact then { only = true, like = call.before } else nil)
			call.unsure = true
		end
		add_call(draft, call, others)
	end
	local due: { string } = {}
	for file, step in draft.steps do
		if came_unseen(draft.steps, file) or came_unseen(draft.steps, step.origin) then
			plans.lose(plan, file, "it came from an ignored folder, so it was left as it is")
		elseif is_due(plan, step) then
			table.insert(due, file)
		end
	end
	if #due == 0 then
		return
	end
	table.sort(due)
	local now = ctx.fs.snapshot(due, { only = true })
	for _, file in due do
		local step = draft.steps[file]
		local since = draft.changes(step.last.after :: string, now)[file]
		local is_doubtful = step.contested or step.unsure and not step.change.folder
		-- A file that is as it was needs nothing, as after an undo that was cut short.
		if draft.changes(step.snapshot, now)[file] then
			step.contested = since ~= nil or is_doubtful
			table.insert(plan.steps, step)
		end
	end
end

local function first_snapshots(calls: { turn_log.RecordedCall }): { [string]: boolean }
	local snapshots: { [string]: boolean } = {}
	for _, call in calls do
		snapshots[call.before] = true
	end
	return snapshots
end

--- The files that differ after these calls, by path. It takes no snapshot, and so leaves out calls that have not ended.
function plans.net_changes(ctx: Context, agent: Agent, calls: { turn_log.RecordedCall }): { NetChange }
	local draft: Draft = { plan = { steps = {}, lost = {} }, steps = {}, changes = comparer(ctx) }
	local others: { shared_log.SharedCall }? = nil
	for _, call in calls do
		if not call.after or next(draft.changes(call.before, call.after)) == nil then
			continue
		end
		if not others and not call.exact then
			others = shared_log.others(ctx, agent, first_snapshots(calls))
		end
		add_call(draft, call, others or {})
	end

	local found: { NetChange } = {}
	for file, step in draft.steps do
		local after = step.last.after :: string
		local change = draft.changes(step.snapshot, after)[file]
		if change and not change.folder and (step.exact or not step.change.ignored) then
			table.insert(found, { path = file, kind = change.kind, from = step.snapshot, to = after })
		end
	end
	table.sort(found, function(a: NetChange, b: NetChange): boolean
		return a.path < b.path
	end)
	return found
end

function plans.for_calls(ctx: Context, agent: Agent, calls: { turn_log.RecordedCall }): Plan
	local plan: Plan = { steps = {}, lost = {} }
	local own = first_snapshots(calls)
	-- All or nothing: with one call unknown, there is no telling whose a later change is.
	local ok, why = pcall(function(): any
		return add_steps(ctx, plan, calls, if #calls == 0 then {} else shared_log.others(ctx, agent, own))
	end)
	if not ok then
		if not string.match(why, "^gone:") and not string.match(why, "^limit:") then
			error(why, 0)
		end
		plan.steps = {}
		plans.lose(plan, "the files", why)
	end
	return plan
end

function plans.for_turns(ctx: Context, agent: Agent, turns: { turn_log.Turn }): Plan
	local plan = plans.for_calls(ctx, agent, turn_log.calls(turns))
	for _, turn in turns do
		if turn.failure then
			plans.lose(plan, `some files of "{turn.text}"`, turn.failure)
		end
		for file in turn.uncovered do
			plans.lose(plan, file, "snapshots hold only the workspace, without .git and secrets")
		end
	end
	return plan
end

return plans
