--!strict
-- What the model and the user are told of worktrees.

local text = require("@wrench/text")
local words = require("../../lib/words")
local worktrees = require("./worktrees")

local MAX_DIFF = 12000
local MAX_NAMES = 300

local report = {}

function report.work(work: worktrees.Work): string
	local parts: { string } = {}
	if #work.changed > 0 or worktrees.is_clean(work) then
		table.insert(parts, words.counted(#work.changed, "changed file"))
	end
	if #work.commits > 0 then
		table.insert(parts, "commits that no branch has")
	end
	if #work.uncarried > 0 then
		local names = text.excerpt(table.concat(work.uncarried, ", "), MAX_NAMES)
		table.insert(parts, `ignored or staged files, secrets or repositories, which apply does not carry ({names})`)
	end
	return table.concat(parts, ", and ")
end

--- Tidies the worktree of a subagent that has ended, and tells its parent what is left.
function report.for_parent(ctx: Context, name: string): string
	local work = worktrees.tidy(ctx, name)
	if not work then
		return "[it changed no file, so its worktree was removed]"
	end
	local diff = worktrees.diff(ctx, name, work)
	local rest = if #diff > MAX_DIFF then '\n[the diff is cut; the action "diff" gives all]' else ""
	return `[your files are unchanged so far. {worktrees.folder(ctx, name)} holds {report.work(work)}. `
		.. `Call the tool worktree with \{"action": "apply", "name": "{name}"}, or with "drop"]\n`
		.. `{text.head(diff, MAX_DIFF)}{rest}`
end

--- Removes the clean worktrees that nobody uses, as a kill leaves them. Returns a line for each other.
function report.sweep(ctx: Context): { string }
	local lines: { string } = {}
	for _, name in worktrees.names(ctx) do
		local state = ctx.scope(function(scope: Context): string?
			if not worktrees.claim(scope, name) then
				return "in use"
			end
			local ok, work: any = pcall(worktrees.tidy, ctx, name)
			if not ok then
				return `kept ({words.gist(work, MAX_NAMES)})`
			end
			return work and report.work(work)
		end)
		if state then
			table.insert(lines, `{name}  {state}  {worktrees.folder(ctx, name)}`)
		end
	end
	return lines
end

return report
