--!strict
-- What undo and redo have in common: asking, putting files back, and bringing plugins in line with the log.

local markdown = require("../lib/markdown")
local plans = require("./plan")
local report = require("./report")
local shared_log = require("./shared_log")

local KEEP = "Keep them as they are"
local OVERWRITE = "Overwrite them"
local CANCEL = "Cancel"

--- `rescue` has the files as they were before the restore, and `after` as it left them.
export type Restored = { done: { string }, rescue: string?, after: string? }

local restore = {}

function restore.expect_idle(agent: Agent)
	if agent.busy then
		error("conflict: a turn is running; stop it or wait for it, then try again", 0)
	end
end

--- With nobody to ask, the first choice stands. A person who declines has chosen nothing.
function restore.ask(ctx: Context, question: string, choices: { string }): string?
	return if ctx.app.info().interactive then ctx.ui.ask(question, choices) else choices[1]
end

local function leave_contested(plan: plans.Plan)
	local irreplaceable: { [string]: boolean } = {}
	for _, step in plan.steps do
		irreplaceable[step.path] = step.contested and not step.change.kept
	end
	local steps: { plans.Step } = {}
	for _, step in plan.steps do
		if step.contested then
			plans.lose(plan, step.path, "it has changed since, or someone else changed it, so it was left as it is")
		elseif step.origin and irreplaceable[step.origin] then
			plans.lose(plan, step.path, `it was moved from {step.origin}, which is taken`)
		else
			table.insert(steps, step)
		end
	end
	plan.steps = steps
end

--- Asks about the files that others may have changed, and drops those to be kept. False if the user backs out.
function restore.settle(ctx: Context, agent: Agent, plan: plans.Plan): boolean
	-- Going on would drop the records of the snapshots with none of them used.
	if #plan.steps > 0 and agent.permissions == "read-only" then
		error("denied: files cannot be restored while permissions are read-only; leave that mode first", 0)
	end
	local contested: { string } = {}
	for _, step in plan.steps do
		if step.contested then
			table.insert(contested, report.name(step.path))
		end
	end
	if #contested == 0 then
		return true
	end
	local question = `These files may hold changes of yours, or of another session:\n{report.bullets(contested)}`
	local answer = restore.ask(ctx, question, { KEEP, OVERWRITE, CANCEL })
	if answer == KEEP then
		leave_contested(plan)
	end
	return answer == KEEP or answer == OVERWRITE
end

local function is_missing(ctx: Context, file: string): boolean
	local ok, stat = pcall(ctx.fs.stat, file)
	return not ok or stat == nil
end

--- Calls `rescued` before any file changes. Adds the failures to `plan.lost`.
function restore.files(ctx: Context, agent: Agent, plan: plans.Plan, rescued: (snapshot: string?) -> ()): Restored
	restore.expect_idle(agent)
	if #plan.steps == 0 then
		rescued(nil)
		return { done = {} }
	end
	local wanted: { [string]: string } = {}
	for _, step in plan.steps do
		wanted[step.path] = step.snapshot
	end
	local rescue = ""
	local failures = ctx.fs.revert(wanted, function(snapshot: string)
		rescue = snapshot
		rescued(snapshot)
	end)

	-- A file that was moved and then replaced cannot be moved back, and is all that is left of the original.
	local successors: { [string]: string } = {}
	for _, step in plan.steps do
		local origin = step.origin
		if origin and failures[origin] and step.change.kind == "added" and is_missing(ctx, origin) then
			successors[step.path] = rescue
			failures[step.path] = `it is what became of {origin}, so it was left`
		end
	end
	if next(successors) then
		ctx.fs.revert(successors)
	end

	local done: { plans.Step } = {}
	for _, step in plan.steps do
		if failures[step.path] then
			plans.lose(plan, step.path, failures[step.path])
		elseif step.moved or not step.change.folder then
			table.insert(done, step)
		end
	end
	local after = ctx.fs.snapshot(nil, { only = true, like = rescue })
	shared_log.add(ctx, agent, { session = agent.id, before = rescue, after = after, exact = true })
	return { done = report.steps(done, "removed", "restored"), rescue = rescue, after = after }
end

function restore.plugins(attachments: any, agent: Agent, done: { string }, plan: plans.Plan)
	if not attachments then
		return
	end
	local ok, result = pcall(attachments.sync, agent)
	if not ok then
		plans.lose(plan, "attached plugins", tostring(result))
		return
	end
	for _, name in result.detached do
		table.insert(done, `detached the plugin {markdown.code(name)}`)
	end
	for _, name in result.attached do
		table.insert(done, `restored the plugin {markdown.code(name)}`)
	end
	for _, failure in result.failed do
		plans.lose(plan, `the plugin {failure.name}`, failure.error)
	end
end

return restore
