--!strict
-- The worktree tool and /worktrees.

local has_own_tool = require("../has_own_tool")
local markdown = require("../../lib/markdown")
local report = require("./report")
local runs = require("../runs")
local words = require("../../lib/words")
local worktrees = require("./worktrees")

local ACTIONS = { "list", "diff", "apply", "drop" }

type Args = { action: string, name: string? }

--- By a worktree's folder: the files that the gate was last told of.
local declared: { [string]: { string } } = {}

local tool = {}

local function list(ctx: Context): (string, any)
	local lines = report.sweep(ctx)
	local data = { summary = words.counted(#lines, "worktree") }
	return if #lines > 0 then table.concat(lines, "\n") else "There are no worktrees.", data
end

local function require_known(ctx: Context, name: string?): string
	local names = worktrees.names(ctx)
	if not name or not table.find(names, name) then
		local known = if #names > 0 then `give one of {table.concat(names, ", ")}` else "there are none"
		error(`not_found: there is no worktree named "{name or ""}"; {known}`, 0)
	end
	return name :: string
end

local function claim(scope: Context, name: string)
	if not worktrees.claim(scope, name) then
		error(`conflict: an agent is still at work in {name}; wait until it ends, or stop it`, 0)
	end
end

local function diff(ctx: Context, name: string): (string, any)
	local work = worktrees.inspect(ctx, name)
	local summary = report.work(work)
	return `{summary}\n{worktrees.diff(ctx, name, work)}`, { summary = summary }
end

local function drop(scope: Context, name: string): (string, any)
	claim(scope, name)
	local ok, work = pcall(worktrees.inspect, scope, name)
	worktrees.remove(scope, name)
	local trace = if ok then ` Until git prunes it, \`git diff {work.base} {work.tree}\` shows its work.` else ""
	return `Dropped {name}.{trace}`, { summary = `dropped {name}` }
end

local function merge(ctx: Context, name: string, work: worktrees.Work): (string, any)
	if #work.changed > 0 then
		worktrees.apply(ctx, name, work)
	end
	local summary = `applied {words.counted(#work.changed, "file")}`
	local lines = { `Applied the changes to {words.counted(#work.changed, "file")} from {name}.` }
	for _, commit in work.commits do
		table.insert(lines, `Its commits are on the branch {worktrees.keep_commits(ctx, name, commit)}.`)
	end
	local is_tidied, left: any = pcall(worktrees.tidy, ctx, name)
	if not is_tidied then
		table.insert(lines, `The worktree was not removed: {left}`)
	elseif left then
		table.insert(lines, `{worktrees.folder(ctx, name)} stays until it is dropped: it has {report.work(left)}.`)
	end
	return table.concat(lines, " "), { summary = summary }
end

--- `touches` cannot run git, which writes. So a call that finds files which the gate has not seen is made again.
local function apply(ctx: Context, name: string): (string, any)
	local folder = worktrees.folder(ctx, name)
	local passed = table.concat(declared[folder] or {}, "\0")
	local result, data = ctx.scope(function(scope: Context): (string?, any)
		claim(scope, name)
		local work = worktrees.inspect(ctx, name)
		if table.concat(worktrees.targets(folder) or {}, "\0") ~= passed then
			return nil, nil
		end
		return merge(ctx, name, work)
	end)
	if result then
		return result, data
	end
	return ctx.tools.call("worktree", { action = "apply", name = name })
end

local function run(ctx: Context, args: Args, call: Call): (string, any)
	if args.action == "list" then
		return list(ctx)
	end
	local name = require_known(ctx, args.name)
	if args.action == "diff" then
		return diff(ctx, name)
	elseif args.action == "apply" then
		return apply(ctx, name)
	elseif not runs.owns_worktree(call.agent, name) then
		error(`denied: {name} is the work of another session; the user can drop it with /worktrees drop {name}`, 0)
	end
	return drop(call.ctx, name)
end

local function run_command(ctx: Context, line: string): string?
	local action, name = words.split(line)
	if action == "" or line == "list" then
		return markdown.block((list(ctx)))
	elseif action == "diff" then
		local shown = diff(ctx, require_known(ctx, name))
		ctx.ui.print(shown, "diff")
		return nil
	elseif action == "apply" then
		if not has_own_tool(ctx, "worktree") then
			error("not_found: applying needs Wrench's tool `worktree`, which a mode hides or another has replaced", 0)
		end
		return markdown.plain((ctx.tools.call("worktree", { action = action, name = name })))
	elseif action == "drop" then
		return ctx.scope(function(scope: Context)
			return (drop(scope, require_known(ctx, name)))
		end)
	end
	error("invalid: write /worktrees, or /worktrees diff, apply or drop, and a NAME", 0)
end

function tool.register(ctx: Context)
	ctx.tools.register({
		name = "worktree",
		description = "Apply or drop isolated work. Applying merges it into your files, all or nothing.",
		parameters = {
			type = "object",
			properties = { action = { type = "string", enum = ACTIONS }, name = { type = "string" } },
			required = { "action" },
			additionalProperties = false,
		},
		deferred = true,
		fallback = true,
		-- Undo follows a named link to its target, and here the link itself may change.
		meta = { kind = "edit", changes_links = true },
		touches = function(args: any): Touches?
			if args.action ~= "apply" then
				return nil
			end
			local folder = worktrees.folder(ctx, require_known(ctx, args.name))
			declared[folder] = worktrees.targets(folder) or {}
			return { writes = declared[folder] }
		end,
		run = function(args: Args, call: Call)
			return run(ctx, args, call)
		end,
	})

	ctx.commands.register({
		name = "worktrees",
		description = "List the worktrees of subagents and sessions; show, apply or drop one",
		usage = "[diff|apply|drop NAME]",
		fallback = true,
		run = function(line: string): string?
			return run_command(ctx, line)
		end,
		complete = function(line: string): { string }
			return if #words.finished(line) == 0 then ACTIONS else worktrees.names(ctx)
		end,
	})
end

return tool
