--!strict
-- The servers of each session. A subagent shares its parent's, unless it works in another folder.

local path = require("@wrench/path")
local server = require("./server")
local specs = require("./specs")

local MAX_STARTS = 3

export type Slot = {
	server: server.Server,
	--- The permission mode that confines it.
	mode: PermissionMode,
	crashes: number,
	--- The id of the agent that last changed one of its files.
	editor: string?,
	--- A round that was waited for in vain, and for how long. Until it is over, nobody waits that long again.
	overdue: { round: number, waited: number },
	--- Files may have changed since its last round.
	is_stale: boolean,
}

--- A file, with the server that it belongs to.
export type Place = { file: string, spec: specs.Spec, root: string }

type Slots = { [string]: Slot }

local pool = {}

function pool.owner(agent: Agent): Agent
	local parent = agent.parent
	return if parent and parent.cwd == agent.cwd then pool.owner(parent) else agent
end

function pool.slots(agent: Agent): Slots
	local state = pool.owner(agent).state
	state.slots = state.slots or {}
	return state.slots
end

local function key_of(place: Place): string
	return `{place.spec.name} {place.root}`
end

--- nil if no server is for that file.
function pool.place(ctx: Context, installed: { [string]: specs.Spec }, agent: Agent, name: string): Place?
	local spec = installed[path.extension(name) or ""]
	if not spec then
		return nil
	end
	local file = ctx.fs.resolve(name)
	local root = specs.root(ctx, spec, agent.cwd, path.dirname(file))
	return if root then { file = file, spec = spec, root = root } else nil
end

function pool.find(agent: Agent, place: Place): Slot?
	return pool.slots(agent)[key_of(place)]
end

--- A process keeps the confinement that it started with, so a server must not outlive its permission mode.
function pool.stop_outdated(agent: Agent)
	local slots = pool.slots(agent)
	local mode = pool.owner(agent).permissions
	for key, slot in table.clone(slots) do
		if slot.mode ~= mode and slot.mode ~= agent.permissions and not slot.server.failure then
			slots[key] = nil
			server.stop(slot.server, "the permission mode changed")
		end
	end
end

local function may_start(ctx: Context, agent: Agent, spec: specs.Spec): boolean
	if agent.permissions == "full" or ctx.app.confined() then
		return true
	end
	local state = agent.root.state
	if not state.told_unconfined then
		state.told_unconfined = true
		ctx.ui.notify(`{spec.program} is not started, since commands cannot be confined here; see \`wrench doctor\``)
	end
	return false
end

--- The server for a place, which is started if need be. nil if it may not be.
function pool.ensure(ctx: Context, agent: Agent, place: Place): Slot?
	pool.stop_outdated(agent)
	local spec = place.spec
	local earlier = pool.find(agent, place)
	if earlier and (not earlier.server.failure or earlier.crashes >= MAX_STARTS) then
		return earlier
	elseif not may_start(ctx, agent, spec) then
		return nil
	end

	local slots = pool.slots(agent)
	local function failed(why: string)
		local slot = slots[key_of(place)]
		-- One that never came up will not do so the next time either.
		slot.crashes = if slot.server.peer then slot.crashes + 1 else MAX_STARTS
		if slot.crashes >= MAX_STARTS then
			local cure = `Mend it, or set \`servers.{spec.name}.disabled = true\` in the config of the row \`{ctx.id}\``
			ctx.ui.notify(`The language server {spec.program} is off for this session: {why}\n{cure}`, "warning")
		end
	end
	local slot: Slot = {
		server = server.start(pool.owner(agent).ctx, spec, place.root, failed),
		mode = agent.permissions,
		crashes = if earlier then earlier.crashes else 0,
		overdue = { round = 0, waited = 0 },
		is_stale = false,
	}
	slots[key_of(place)] = slot
	return slot
end

return pool
