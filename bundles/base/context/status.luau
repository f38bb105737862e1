--!strict
-- The parts of the status line, by name. One with nothing to say returns nil.

local size = require("./size")

local function styled(content: string, style: string): Styled
	return { { text = content, style = style } }
end

local status = {}

function status.model(agent: Agent): Styled?
	local model = agent.model
	local effort = agent.effort
	if not model then
		return styled("no model", "warning")
	end
	return if effort then `{model} ({effort})` else model
end

function status.mode(agent: Agent): Styled?
	local mode = agent.mode
	return if mode then styled(`{mode} mode`, "accent") else nil
end

function status.permissions(agent: Agent): Styled?
	local mode = agent.permissions
	if mode == "workspace" then
		return nil
	end
	return if mode == "full" then styled("full access", "error") else styled(mode, "warning")
end

function status.context(agent: Agent): Styled?
	local usage = agent.usage()
	local percent = math.round(100 * usage.context / usage.context_window)
	local use = `{percent}% of {size.short(usage.context_window)}`
	return if percent >= 70 then styled(use, "warning") else use
end

function status.tokens(agent: Agent): Styled?
	local usage = agent.usage()
	return if usage.input > 0 then `{size.short(usage.input)} in, {size.short(usage.output)} out` else nil
end

function status.cache(agent: Agent): Styled?
	local usage = agent.usage()
	return if usage.cached > 0 then `{100 * usage.cached // usage.input}% cached` else nil
end

function status.cost(agent: Agent): Styled?
	local cost = agent.usage().cost
	if not cost then
		return nil
	end
	return if cost < 1 then string.format("$%.3f", cost) else string.format("$%.2f", cost)
end

function status.register(ctx: Context)
	local function add(name: string, order: number, text: (agent: Agent) -> Styled?)
		ctx.ui.status({ name = name, order = order, text = text })
	end
	add("model", 10, status.model)
	add("mode", 20, status.mode)
	add("permissions", 30, status.permissions)
	add("context", 40, status.context)
	add("tokens", 50, status.tokens)
	add("cache", 60, status.cache)
	add("cost", 70, status.cost)
end

return status
