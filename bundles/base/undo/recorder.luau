--!strict
-- Takes the snapshots of a turn, and logs their ids.

local path = require("@wrench/path")
local text = require("@wrench/text")
local turn_log = require("./turn_log")

local MAX_TEXT = 200
local SNAPSHOT_TIMEOUT = 180000

type Running = {
	agent: Agent,
	--- Whether the first snapshot has been tried, and whether it was taken.
	tried: boolean,
	taken: boolean,
	--- The paths dealt with, and those of their files that a snapshot must be told of.
	seen: { [string]: boolean },
	also: { string },
	--- Closed once all the work that was queued so far is done.
	last_done: Channel?,
}

local function running_for(agent: Agent): Running
	return { agent = agent, tried = false, taken = false, seen = {}, also = {} }
end

--- For a tool that does not declare what it touches, a `path` argument is the best guess.
local function written_paths(event: ToolEvent): { string }
	if event.tool.touches then
		return event.tool.touches.writes or {}
	end
	return if type(event.args.path) == "string" then { event.args.path } else {}
end

local function needs_work(turn: Running, targets: { string }): boolean
	for _, target in targets do
		if turn.taken and not turn.seen[target] then
			return true
		end
	end
	return not turn.tried
end

local function new(ctx: Context)
	local recorder = {}
	local warned = false
	local warmed = false
	-- Finding out that the workspace is too large takes long, and would at every turn.
	local too_large: string? = nil

	local function snapshot(also: { string }): (string?, string?)
		if too_large then
			return nil, too_large
		end
		local ok, result = pcall(ctx.timeout, SNAPSHOT_TIMEOUT, function()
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

	--- Runs `work` after all that was queued before it, and waits for it.
	--- A task does the work, so a cancelled call cannot leave it half done.
	local function enqueue(turn: Running, work: () -> ())
		local previous = turn.last_done
		local done = ctx.channel()
		turn.last_done = done
		local failure: string? = nil
		ctx.spawn(function()
			if previous then
				previous.receive()
			end
			local ok, why = pcall(work :: () -> any)
			failure = if ok then nil else why
			done.close()
		end)
		done.receive()
		if failure then
			error(failure, 0)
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
		local turns: { turn_log.Turn } = if agent.busy then turn_log.read(ctx, agent) else {}
		local last = turns[#turns]
		if not last or last.after then
			return nil
		end
		local turn = running_for(agent)
		turn.tried = (last.before or last.failure) ~= nil
		turn.taken = last.before ~= nil
		for file in last.created do
			table.insert(turn.also, file)
		end
		agent.state.turn = turn
		return turn
	end

	function recorder.begin(agent: Agent, seq: number, prompt: string)
		agent.state.turn = running_for(agent)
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
		local root = event.agent.root
		local turn: Running? = root.state.turn or recover(root)
		local targets = written_paths(event)
		if not turn or not needs_work(turn, targets) then
			return
		end
		enqueue(turn, function()
			if not turn.tried then
				local id, failure = snapshot({})
				ctx.session.append(root, "before", { snapshot = id, error = failure })
				turn.tried = true
				turn.taken = id ~= nil
				warn(failure)
			end
			for _, target in targets do
				if turn.taken and not turn.seen[target] then
					cover(turn, target)
					turn.seen[target] = true
				end
			end
		end)
	end

	function recorder.finish(agent: Agent)
		local turn: Running? = agent.state.turn or recover(agent)
		agent.state.turn = nil
		if turn and turn.taken then
			enqueue(turn, function()
				local id, failure = snapshot(turn.also)
				ctx.session.append(agent, "after", { snapshot = id })
				warn(failure)
			end)
		end
	end

	return recorder
end

return { new = new }
