--!strict
-- Takes the snapshots of a turn, and logs their ids.

local path = require("@wrench/path")
local text = require("@wrench/text")

local MAX_TEXT = 200
local PATIENCE = 180000
local POLL = 1

type Running = {
	agent: Agent,
	--- Whether the first snapshot has been tried, and whether it was taken.
	tried: boolean,
	taken: boolean,
	--- The `path` arguments dealt with, and those of their files that a snapshot must be told of.
	seen: { [string]: boolean },
	also: { string },
	working: boolean,
}

local function root_of(agent: Agent): Agent
	local parent = agent.parent
	return if parent then root_of(parent) else agent
end

local function running_for(agent: Agent): Running
	return { agent = agent, tried = false, taken = false, seen = {}, also = {}, working = false }
end

return function(ctx: Context)
	local recorder = {}
	local running: { [string]: Running } = {}
	local warned, warmed = false, false
	-- Finding out that the workspace is too large takes long, and would at every turn.
	local too_large: string? = nil

	local function snapshot(also: { string }): (string?, string?)
		if too_large then
			return nil, too_large
		end
		local ok, result = pcall(ctx.timeout, PATIENCE, function()
			return ctx.fs.snapshot(also)
		end)
		if ok then
			return result, nil
		end
		too_large = string.match(result, "^limit:.*") or string.match(result, "^timeout:.*")
		return nil, result
	end

	local function warn(failure: string?)
		if failure and not warned then
			warned = true
			ctx.ui.notify(`/undo will take back the conversation but not the files: {failure}`, "warning")
		end
	end

	--- Calls that run side by side must all wait. A task does the work, so a cancelled call cannot leave it half done.
	local function in_turn(turn: Running, work: () -> ())
		while turn.working do
			ctx.sleep(POLL)
		end
		local state = { done = false, failure = nil :: string? }
		ctx.spawn(function()
			local ok, why = pcall(work :: () -> any)
			turn.working, state.done, state.failure = false, true, if ok then nil else why
		end)
		turn.working = true
		-- Work that takes no snapshot is done after one yield, which is far quicker than a timer.
		ctx.sleep(0)
		while not state.done do
			ctx.sleep(POLL)
		end
		if state.failure then
			error(state.failure, 0)
		end
	end

	--- Makes sure that a snapshot holds what is at `target` now, even if git ignores it.
	local function cover(turn: Running, target: string)
		local resolved, absolute = pcall(ctx.fs.resolve, target)
		if not resolved then
			return
		end
		local file = path.relative(absolute, ctx.fs.resolve("."))
		if not file or string.find(`/{file}/`, "/.git/", 1, true) then
			ctx.session.append(turn.agent, "uncovered", { path = file or absolute })
			return
		end
		local readable, stat = pcall(ctx.fs.stat, absolute)
		if not readable then
			ctx.session.append(turn.agent, "uncovered", { path = file })
		elseif not stat then
			table.insert(turn.also, file)
			ctx.session.append(turn.agent, "created", { path = file })
		elseif stat.kind == "file" and not table.find(turn.also, file) and ctx.fs.ignored(file) then
			local id = snapshot({ file })
			table.insert(turn.also, file)
			ctx.session.append(turn.agent, if id then "late" else "uncovered", { path = file, snapshot = id })
		end
	end

	--- After a reload in the middle of a turn, the log says how far it had come.
	local function recover(agent: Agent): Running?
		local turns = if agent.busy then require("./turns")(ctx, agent) else {}
		local last = turns[#turns]
		if not last or last.after then
			return nil
		end
		local turn = running_for(agent)
		turn.tried, turn.taken = (last.before or last.failure) ~= nil, last.before ~= nil
		for file in last.created do
			table.insert(turn.also, file)
		end
		running[agent.id] = turn
		return turn
	end

	function recorder.begin(agent: Agent, seq: number, prompt: string)
		running[agent.id] = running_for(agent)
		ctx.session.append(agent, "turn", { seq = seq, text = text.head(prompt, MAX_TEXT) })
		-- Only the first snapshot reads every file, and can do so while the model thinks.
		if not warmed and ctx.app.info().interactive then
			warmed = true
			ctx.spawn(function()
				snapshot({})
			end)
		end
	end

	function recorder.before(event: ToolEvent)
		local root = root_of(event.agent)
		local turn = running[root.id] or recover(root)
		local target: string? = if type(event.args.path) == "string" then event.args.path else nil
		if not turn or (turn.tried and not (target and turn.taken and not turn.seen[target])) then
			return
		end
		in_turn(turn, function()
			if not turn.tried then
				local id, failure = snapshot({})
				ctx.session.append(root, "before", { snapshot = id, error = failure })
				turn.tried, turn.taken = true, id ~= nil
				warn(failure)
			end
			if target and turn.taken and not turn.seen[target] then
				cover(turn, target)
				turn.seen[target] = true
			end
		end)
	end

	function recorder.finish(agent: Agent)
		local turn = running[agent.id] or recover(agent)
		running[agent.id] = nil
		if turn and turn.taken then
			in_turn(turn, function()
				local id, failure = snapshot(turn.also)
				ctx.session.append(agent, "after", { snapshot = id })
				warn(failure)
			end)
		end
	end

	return recorder
end
