--!strict
-- Starts a server when one of its files is touched, and tells the model of the errors that its changes cause.

local feedback = require("./feedback")
local pool = require("./pool")
local server = require("./server")
local specs = require("./specs")
local tool = require("./tool/tool")

--- A listener that times out would cost the tool its result.
local LISTENER_TIMEOUT = 600000

type Installed = { [string]: specs.Spec }

local listeners = {}

--- Results that a plugin or a script gets stay as they are.
local function is_direct(event: ToolEvent): boolean
	return event.parent == nil and (event.caller == "model" or event.caller == "user")
end

--- An edit of several places is heard once for each, with one result.
local function is_early_part(event: any): boolean
	return event.part ~= nil and event.part.index < event.part.count
end

local function writes_of(event: ToolEvent): { string }
	return event.tool.touches and event.tool.touches.writes or {}
end

--- Runs before the tool, so that the server sees each file as it was. Returns whether there is a server.
local function open_touched(ctx: Context, installed: Installed, event: ToolEvent): boolean
	local names = table.clone(writes_of(event))
	if event.tool.plugin == ctx.id then
		table.insert(names, tool.starting_file(ctx, installed, event.agent, event.args))
	elseif is_direct(event) and event.tool.touches then
		local reads = event.tool.touches.reads or {}
		table.move(reads, 1, #reads, #names + 1, names)
	end

	local has_server = false
	for _, name in names do
		local place = pool.place(ctx, installed, event.agent, name)
		local slot = place and pool.ensure(ctx, event.agent, place)
		if place and slot and not slot.server.failure then
			has_server = true
			server.track(ctx, slot.server, place.file)
			server.sync(slot.server)
		end
	end
	return has_server
end

local function with_new_errors(ctx: Context, installed: Installed, event: ToolEvent, wait: number): any
	local written: { [pool.Slot]: { string } } = {}
	for _, name in writes_of(event) do
		local place = pool.place(ctx, installed, event.agent, name)
		local slot = place and pool.find(event.agent, place)
		if place and slot then
			written[slot] = written[slot] or {}
			table.insert(written[slot], place.file)
		end
	end
	if next(written) == nil then
		-- Any other tool may have changed any file.
		for _, slot in pool.slots(event.agent) do
			slot.editor = event.agent.id
			slot.server.needs_scan = true
			slot.is_stale = true
		end
		return nil
	end

	local result = { text = event.text, data = event.data }
	for slot, files in written do
		slot.editor = event.agent.id
		if event.error or not is_direct(event) then
			slot.is_stale = true
			continue
		end
		feedback.wait(slot, files, wait)
		local report = feedback.take(event.agent, slot, files)
		if report then
			result.text = `{result.text}\n\n{report.text}`
			if type(result.data) == "table" and type(result.data.summary) == "string" then
				result.data = table.clone(result.data)
				result.data.summary ..= `, {report.summary}`
			end
		end
	end
	return if result.text == event.text then nil else result
end

local function late_errors(event: PreStep, wait: number): any
	local agent = event.agent
	pool.stop_outdated(agent)
	local context = {}
	for _, slot in table.clone(pool.slots(agent)) do
		-- Between turns, /undo or the user may have changed files.
		if event.step == 1 then
			slot.server.needs_scan = true
			slot.is_stale = true
		end
		if slot.is_stale then
			slot.is_stale = false
			feedback.wait(slot, {}, if slot.server.peer then wait / 4 else 0)
		end
		local is_concerned = slot.editor == agent.id or pool.owner(agent).id == agent.id
		local report = is_concerned and feedback.take(agent, slot, {})
		if report then
			table.insert(context, { text = report.text })
		end
	end
	return if #context > 0 then { context = context } else nil
end

function listeners.add(ctx: Context, installed: Installed, wait: number)
	local has_tool = false
	local function add_tool()
		has_tool = true
		tool.register(ctx, installed, wait)
	end
	for _, spec in installed do
		if not has_tool and specs.root(ctx, spec, ctx.paths.workspace, ctx.paths.workspace) then
			add_tool()
		end
	end

	local is_following = false
	local function follow_changes()
		is_following = true
		ctx.on("tools/post-execute", function(event: ToolEvent): any
			if event.tool.read_only or is_early_part(event) then
				return nil
			end
			local ok, changes = pcall(with_new_errors, ctx, installed, event, wait)
			return if ok then changes else nil
		end, { timeout = LISTENER_TIMEOUT })
		ctx.on("agent/pre-step", function(event: PreStep): any
			return late_errors(event, wait)
		end, { timeout = LISTENER_TIMEOUT })
	end

	ctx.on("tools/before-run", function(event: ToolEvent)
		-- A path that cannot be used is for the tool to complain of.
		local ok, has_server = pcall(open_touched, ctx, installed, event)
		if ok and has_server and not is_following then
			follow_changes()
		end
		if ok and has_server and not has_tool then
			add_tool()
			ctx.emit("load-tools/changed")
		end
	end)
end

return listeners
