--!strict
-- Works out which files some turns changed, and puts them back.

local path = require("@wrench/path")

type Step = {
	path: string,
	--- The snapshot that has it as it was before the first of the turns that changed it.
	snapshot: string,
	--- No snapshot had it then, so putting it back removes it.
	added: boolean,
	--- It may have been there all along, hidden by an ignore file.
	unsure: boolean,
	--- Something other than these turns has changed it since, or may have.
	contested: boolean,
}

--- Something that cannot be put back.
export type Loss = { what: string, why: string }

export type Plan = { steps: { Step }, lost: { Loss } }

local files = {}

local function lose(plan: Plan, what: string, why: string)
	table.insert(plan.lost, { what = what, why = why })
end

local function by_path(ctx: Context, from: string, to: string): { [string]: Change }
	local changes: { [string]: Change } = {}
	for _, change in ctx.fs.compare(from, to) do
		changes[change.path] = change
	end
	return changes
end

--- Each file that a turn changed, with the snapshot to take it from.
local function changes_of(ctx: Context, turn: any, after: string): { [string]: { change: Change, snapshot: string } }
	local found: { [string]: { change: Change, snapshot: string } } = {}
	for file, change in by_path(ctx, turn.before, after) do
		local late = turn.late[file]
		local own = if late and change.kind == "added" then by_path(ctx, late, after)[file] else change
		if own and not turn.uncovered[file] then
			found[file] = { change = own, snapshot = if own == change then turn.before else late }
		end
	end
	return found
end

--- `next` is the first snapshot that is later than the turn.
local function add_turn(ctx: Context, plan: Plan, steps: { [string]: Step }, turn: any, next: string)
	for file, found in changes_of(ctx, turn, turn.after or next) do
		local added = found.change.kind == "added"
		if steps[file] then
			steps[file].contested = steps[file].contested or not turn.after
		elseif not added and not found.change.kept then
			lose(plan, file, "it was too large to record")
		else
			local unsure = added and not turn.created[file]
			steps[file] =
				{ path = file, snapshot = found.snapshot, added = added, unsure = unsure, contested = not turn.after }
			table.insert(plan.steps, steps[file])
		end
	end
	for file in by_path(ctx, turn.after or next, next) do
		if steps[file] then
			steps[file].contested = true
		end
	end
end

function files.plan(ctx: Context, turns: { any }): Plan
	local plan: Plan = { steps = {}, lost = {} }
	local steps: { [string]: Step } = {}
	local recorded: { any } = {}
	for _, turn in turns do
		if turn.before then
			table.insert(recorded, turn)
		elseif turn.failure then
			lose(plan, `the files of "{turn.text}"`, turn.failure :: string)
		end
		for file in turn.uncovered do
			lose(plan, file, "snapshots hold only the workspace, without .git and secrets")
		end
	end
	if #recorded == 0 then
		return plan
	end

	-- All or nothing: with one turn unknown, there is no telling whose a later change is.
	local ok, why = pcall(function(): any
		local now = ctx.fs.snapshot()
		for index, turn in recorded do
			add_turn(ctx, plan, steps, turn, if recorded[index + 1] then recorded[index + 1].before else now)
		end
		return nil
	end)
	if not ok then
		plan.steps = {}
		lose(plan, "the files", why)
	end
	table.sort(plan.steps, function(a: Step, b: Step)
		return a.path < b.path
	end)
	return plan
end

local function is_ignore_file(file: string): boolean
	local name = path.basename(file)
	return name == ".gitignore" or name == ".ignore"
end

--- One file at a time, so that one failure costs only that file.
local function put_back(ctx: Context, plan: Plan, steps: { Step }, done: { Step })
	for _, step in steps do
		local ok, why = pcall(function(): any
			return ctx.fs.restore(step.snapshot, { step.path })
		end)
		if ok then
			table.insert(done, step)
		else
			lose(plan, step.path, why)
		end
	end
end

--- A turn that changed .gitignore makes files look new that were only hidden. With the old one back, they are again.
local function without_hidden(ctx: Context, plan: Plan, removals: { Step }, rules_are_back: boolean): { Step }
	local sure: { Step } = {}
	for _, step in removals do
		if not step.unsure or (rules_are_back and not ctx.fs.ignored(step.path)) then
			table.insert(sure, step)
		else
			lose(plan, step.path, "it may be an ignored file that was there before")
		end
	end
	return sure
end

--- Returns the steps that were carried out, and adds the failures to `plan.lost`.
function files.restore(ctx: Context, plan: Plan, overwrite: boolean): { Step }
	local rules: { Step } = {}
	local removals: { Step } = {}
	local rest: { Step } = {}
	local changed_rules = 0
	for _, step in plan.steps do
		local is_rule = is_ignore_file(step.path)
		changed_rules += if is_rule then 1 else 0
		if step.contested and not overwrite then
			lose(plan, step.path, "it has changed since, so it was left as it is")
		else
			table.insert(if is_rule then rules elseif step.added then removals else rest, step)
		end
	end

	local done: { Step } = {}
	put_back(ctx, plan, rules, done)
	if changed_rules > 0 then
		removals = without_hidden(ctx, plan, removals, #done == changed_rules)
	end
	-- Removals first, as a file may have taken the place of a folder, or a folder that of a file.
	put_back(ctx, plan, removals, done)
	put_back(ctx, plan, rest, done)
	return done
end

return files
