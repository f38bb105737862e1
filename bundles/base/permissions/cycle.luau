--!strict
-- Shift+Tab: workspace, plan mode, read-only, and round again. It gives back only what it took itself, short of `full`.

local PLAN = "plan"

type State = {
	is_used: boolean?,
	--- The key made permissions read-only, so it may widen them again.
	has_narrowed: boolean?,
}

local cycle = {}

local function has_plan_mode(ctx: Context): boolean
	for _, preset in ctx.agents.presets() do
		if preset.name == PLAN then
			return true
		end
	end
	return false
end

local function narrow(agent: Agent, state: State)
	if agent.granted ~= "read-only" then
		agent.set_permissions("read-only")
		state.has_narrowed = true
	end
end

local function advance(ctx: Context, agent: Agent, state: State)
	if agent.mode == PLAN then
		-- In this order, a running turn is never wider than either end of the step.
		narrow(agent, state)
		agent.set_mode(nil)
	elseif agent.mode then
		ctx.ui.notify(`This key does not leave {agent.mode} mode; /mode does.`)
	elseif agent.granted == "full" or agent.granted == "read-only" and state.has_narrowed then
		agent.set_permissions("workspace")
		state.has_narrowed = false
	elseif has_plan_mode(ctx) then
		-- What is granted stays, so that a plan can be carried out once it is accepted.
		agent.set_mode(PLAN)
	elseif agent.granted == "workspace" then
		narrow(agent, state)
	else
		ctx.ui.notify("This key does not widen the permissions that you chose; /permissions does.")
	end
end

local function state_of(agent: Agent): State
	agent.state.cycle = agent.state.cycle or {}
	return agent.state.cycle
end

--- The user has chosen a permission mode by name, which the key must not widen.
function cycle.note_choice(agent: Agent)
	state_of(agent).has_narrowed = false
end

function cycle.register(ctx: Context)
	ctx.ui.key({
		key = "shift+tab",
		name = "cycle-mode",
		description = "Go round workspace, plan mode and read-only",
		run = function(agent: Agent): boolean?
			local state = state_of(agent)
			state.is_used = true
			advance(ctx, agent, state)
			return true
		end,
	})
	-- The status line names every stop but the usual one, which matters once the user is going round.
	ctx.ui.status({
		name = "cycle-mode",
		order = 30,
		text = function(agent: Agent): Styled?
			return if state_of(agent).is_used and agent.permissions == "workspace" then "workspace" else nil
		end,
	})
end

return cycle
