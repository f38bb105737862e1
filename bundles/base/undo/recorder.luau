--!strict
-- Takes a snapshot before and after each call that may change files, and logs their ids.

local path = require("@wrench/path")
local shared_log = require("./shared_log")
local text = require("@wrench/text")

local MAX_TEXT = 200
local SNAPSHOT_TIMEOUT = 180000

type OpenCall = { before: string, files: { string }, exact: boolean, outlives: boolean }

type State = {
	open: { [string]: OpenCall },
	--- Ends the hold on the turn's snapshots.
	release: Undo?,
	is_between_turns: boolean?,
}

local function state_of(root: Agent): State
	root.state.undo = root.state.undo or { open = {} }
	return root.state.undo
end

--- An agent is also busy with the user's own `!command`, whose changes are not those of the turn before it.
local function is_in_turn(root: Agent): boolean
	return root.busy and not state_of(root).is_between_turns
end

--- For a tool that does not declare what it touches, a `path` argument is the best guess.
local function written_paths(event: ToolEvent): { string }
	if event.tool.touches then
		return event.tool.touches.writes or {}
	end
	return if type(event.args.path) == "string" then { event.args.path } else {}
end

--- The files of the workspace that a call names, and whether it says that it changes no others.
local function named_files(ctx: Context, event: ToolEvent): ({ string }, boolean)
	local touches = event.tool.touches
	local exact = touches ~= nil and #written_paths(event) > 0 and next(touches.commands or {}) == nil
	exact = exact and not event.tool.meta.changes_links
	local files: { string } = {}
	for _, target in written_paths(event) do
		local resolved, absolute = pcall(ctx.fs.resolve, target)
		if not resolved then
			continue
		end
		local file = path.relative(absolute, ctx.fs.resolve(event.agent.root.cwd))
		-- Work in a worktree is recorded when it is applied.
		if file and string.find(`/{file}`, "/.wrench-worktrees/", 1, true) then
			continue
		end
		local readable, stat = pcall(ctx.fs.stat, absolute)
		if not file or not readable or string.find(`/{file}/`, "/.git/", 1, true) then
			if is_in_turn(event.agent.root) then
				ctx.session.append(event.agent.root, "uncovered", { path = file or absolute })
			end
		elseif stat and stat.kind ~= "file" then
			exact = false
		else
			table.insert(files, file)
		end
	end
	return files, exact
end

local function new(ctx: Context, cap: number)
	local recorder = {}
	local warned = false
	local warmed = false
	-- Finding out that the workspace is too large takes long, and would at every command.
	local too_large: string? = nil

	--- With a `holder`, the snapshot is kept for as long as that lives.
	local function snapshot(files: { string }, exact: boolean, holder: Context?): (string?, string?)
		if too_large and not exact then
			return nil, too_large
		end
		local ok, result = pcall(ctx.timeout, SNAPSHOT_TIMEOUT, function()
			return (holder or ctx).fs.snapshot(files, { only = exact, hold = holder ~= nil, cap = cap })
		end)
		if ok then
			return result, nil
		end
		too_large = too_large or string.match(result, "^limit:.*") or string.match(result, "^timeout:.*")
		return nil, result
	end

	local function warn(failure: string?)
		if failure and not warned then
			warned = true
			ctx.ui.notify(`/undo will not take back all that happens to files: {failure}`, "warning")
		end
	end

	local function release(state: State)
		if state.release then
			state.release()
			state.release = nil
		end
	end

	local function close(root: Agent, key: string)
		local open = state_of(root).open
		local call = open[key]
		local id, failure = snapshot(call.files, call.exact)
		open[key] = nil
		if is_in_turn(root) then
			ctx.session.append(root, "after", { before = call.before, snapshot = id })
		end
		shared_log.add(ctx, root, { session = root.id, before = call.before, after = id, exact = call.exact })
		warn(failure)
	end

	--- After a reload, a turn may be running.
	function recorder.watch(agent: Agent)
		state_of(agent).is_between_turns = not agent.busy
	end

	function recorder.begin(agent: Agent, seq: number, prompt: string)
		state_of(agent).is_between_turns = false
		ctx.session.append(agent, "turn", { seq = seq, text = text.head(prompt, MAX_TEXT) })
		-- Only the first snapshot reads every file, and can do so while the model thinks.
		if not warmed and ctx.app.info().interactive then
			warmed = true
			ctx.spawn(function()
				snapshot({}, false)
			end)
		end
	end

	function recorder.before(event: ToolEvent)
		local root = event.agent.root
		local state = state_of(root)
		local files, exact = named_files(ctx, event)
		local outer = state.open[`{event.agent.id} {event.parent}`]
		local is_covered = outer ~= nil and not outer.exact and not event.tool.meta.outlives_call
		-- Outside a turn, a call is recorded only where that is cheap, so that other sessions know whose it was.
		if #files == 0 and (exact or is_covered) or not exact and not is_in_turn(root) then
			return
		end

		local holder: Context? = nil
		if is_in_turn(root) and not state.release then
			holder, state.release = ctx.scope()
		end
		local id, failure = snapshot(files, exact, holder)
		local outlives = event.tool.meta.outlives_call == true
		if is_in_turn(root) then
			ctx.session.append(root, "before", { snapshot = id, error = failure, exact = exact, unsure = outlives })
		end
		if id then
			state.open[`{event.agent.id} {event.id}`] =
				{ before = id, files = files, exact = exact, outlives = outlives }
			shared_log.add(ctx, root, { session = root.id, before = id, exact = exact })
		elseif holder then
			release(state)
		end
		warn(failure)
	end

	function recorder.after(event: ToolEvent)
		local key = `{event.agent.id} {event.id}`
		local call = state_of(event.agent.root).open[key]
		if call and not call.outlives then
			close(event.agent.root, key)
		end
	end

	function recorder.finish(agent: Agent)
		local state = state_of(agent)
		for key in table.clone(state.open) do
			close(agent, key)
		end
		release(state)
		state.is_between_turns = true
	end

	return recorder
end

return { new = new }
