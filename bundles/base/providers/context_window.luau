--!strict
-- Asks a local server for its real window once a turn, since it may have been restarted with another.

local servers = require("./local_servers")
local size = require("../context/size")

type State = { window: number?, undo: Undo?, timed_out: boolean?, checked_window: number? }

local TIMEOUT = 2000
--- Long enough for a local server to load a model.
local LISTENER_TIMEOUT = 180000
local MIN_WINDOW = 256
local MAX_WINDOW = 100000000
--- The share of the window that the prompt and the tools may fill without a warning.
local CROWDED = 0.25

--- By model.
local states: { [string]: State } = {}

local context_window = {}

local function ask(ctx: Context, model: ModelInfo, server: servers.Server, state: State)
	local function query(path: string, body: any?, timeout: number?): any
		return ctx.llm.query(model.provider, { path = path, body = body, timeout = timeout or TIMEOUT })
	end
	local ok, answer = pcall(server.window, query, model.name)
	if not ok then
		-- Any other failure is quick, and may pass. This one would delay every turn.
		state.timed_out = string.find(tostring(answer), "timeout:", 1, true) ~= nil
		return
	end
	if type(answer) ~= "number" or answer < MIN_WINDOW or answer > MAX_WINDOW or answer == state.window then
		return
	end
	if state.undo then
		state.undo()
	end
	state.window = math.floor(answer)
	state.undo = ctx.llm.describe(`{model.provider}/{model.name}`, { context_window = state.window })
end

local function warn_if_crowded(ctx: Context, agent: Agent, model: ModelInfo, server: servers.Server, window: number)
	local share = size.of_preamble(agent) / window
	if share < CROWDED then
		return
	end
	local hint = server.hint
	if model.fixed_window then
		hint ..= ", and raise or remove the window in your settings"
	end
	local fact = `{model.provider}/{model.name} has a window of {window} tokens`
	ctx.ui.notify(`{fact}, of which the prompt and tools fill {math.round(100 * share)}%; {hint}`, "warning")
end

local function check(ctx: Context, agent: Agent, model: ModelInfo, step: number)
	local server = servers[model.server or ""]
	if not server then
		return
	end
	local id = `{model.provider}/{model.name}`
	local state: State = states[id] or {}
	states[id] = state
	if not (model.fixed_window or state.timed_out) and (step == 1 or not state.window) then
		ask(ctx, model, server, state)
	end

	local window = if model.fixed_window then model.context_window else state.window
	if window and window ~= state.checked_window then
		state.checked_window = window
		warn_if_crowded(ctx, agent, model, server, window)
	end
end

function context_window.watch(ctx: Context)
	-- Before compaction, which goes by the window. Some servers can tell only after a first request.
	ctx.on("agent/pre-step", function(event: PreStep)
		local id = event.step <= 2 and event.agent.model
		if not id then
			return
		end
		-- If the provider is gone, the request says so.
		local ok, model = pcall(ctx.llm.model, id)
		if ok and model.server then
			check(ctx, event.agent, model, event.step)
		end
	end, { order = -2000, timeout = LISTENER_TIMEOUT })
end

return context_window
