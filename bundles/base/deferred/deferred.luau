--!strict
-- Deferred tools cost a line of the prompt each, and their schemas only once the model loads them.

local text = require("@wrench/text")
local tool_index = require("./tool_index")

--- What one agent is told and offered. There may be a thousand tools, so they are not listed at each step.
type View = { mode: string?, generation: number?, index: string?, withdraw: Undo? }

local function names_of(tools: { ToolInfo }): { string }
	local names: { string } = {}
	for index, tool in tools do
		names[index] = tool.name
	end
	return names
end

local function loaded_by(ctx: Context, agent: Agent): { string }
	local names: { string } = {}
	for _, record in ctx.session.records(agent, "loaded") do
		table.insert(names, record.data.name :: string)
	end
	return names
end

local function outdate(agent: Agent)
	local view: View? = agent.state.view
	if view then
		view.generation = nil
	end
end

local function make_view(ctx: Context, agent: Agent, generation: number): View
	local deferred: { ToolInfo } = {}
	local can_load = false
	for _, tool in agent.ctx.tools.list({ parameters = false }) do
		can_load = can_load or tool.name == "load_tools"
		if tool.deferred then
			table.insert(deferred, tool)
		end
	end
	-- An agent that is limited to a few tools would otherwise never see the deferred ones among them.
	local offered = if can_load then loaded_by(ctx, agent) else names_of(deferred)
	return {
		mode = agent.mode,
		generation = generation,
		index = if can_load then tool_index.describe(deferred) else nil,
		withdraw = if #offered > 0 then agent.ctx.tools.offer(offered) else nil,
	}
end

local plugin: Plugin = {
	name = "load-tools",
	description = "Lists deferred tools in the prompt, and loads them on demand.",
	inject = { "tools", "prompt", "session" },
	permissions = { steer = true },
	apply = function(ctx: Context)
		-- Goes up whenever the tools may have changed, which outdates the view of every agent.
		local generation = 0
		local follows_plugins = false

		local function outdate_all()
			generation += 1
		end

		local function load_for(agent: Agent, tools: { ToolInfo }, names: { string })
			local loaded = loaded_by(ctx, agent)
			for _, tool in tools do
				if tool.deferred and table.find(names, tool.name) and not table.find(loaded, tool.name) then
					ctx.session.append(agent, "loaded", { name = tool.name })
				end
			end
			outdate(agent)
		end

		ctx.prompt.section({
			name = "deferred-tools",
			order = 50,
			text = function(agent: Agent): string?
				local view: View? = agent.state.view
				if not view or view.generation ~= generation or view.mode ~= agent.mode then
					if view and view.withdraw then
						view.withdraw()
					end
					-- Not in `apply`, as every plugin's status comes at start, when there is no view yet.
					if not follows_plugins then
						follows_plugins = true
						ctx.on("plugin/status", outdate_all)
					end
					view = make_view(ctx, agent, generation)
					agent.state.view = view
				end
				return (view :: View).index
			end,
		})

		ctx.tools.register({
			name = "load_tools",
			description = "Load tools from the list in the system prompt, to call from your next step.",
			parameters = {
				type = "object",
				properties = { names = { type = "array", items = { type = "string" }, minItems = 1 } },
				required = { "names" },
				additionalProperties = false,
			},
			read_only = true,
			run = function(args: { names: { string } }, call: Call)
				local tools = call.agent.ctx.tools.list()
				local known = names_of(tools)
				local wanted: { string } = {}
				local answers: { string } = {}
				for _, name in args.names do
					if string.find(name, "*", 1, true) then
						answers[#answers + 1] = tool_index.search(tools, name)
					elseif table.find(known, name) then
						table.insert(wanted, name)
					else
						local nearest = text.nearest(name, known)
						local hint = if nearest then `did you mean "{nearest}"?` else "see the list in the prompt"
						error(`not_found: nothing was loaded, as there is no tool "{name}"; {hint}`, 0)
					end
				end
				if #wanted > 0 then
					load_for(call.agent, tools, wanted)
					table.insert(answers, 1, `Loaded {table.concat(wanted, ", ")}.`)
				end
				return table.concat(answers, "\n")
			end,
		})

		-- A model that guessed the arguments wrongly gets the schema for its next try.
		ctx.on("tools/result", function(event: ToolEvent)
			local decision = event.decision
			if event.caller == "model" and decision and decision.by == "host" then
				load_for(event.agent, event.agent.ctx.tools.list(), { event.name })
			end
		end)
		ctx.on("turn/start", function(event: TurnStart)
			outdate(event.agent)
		end)
		-- For a plugin whose tools come and go while it stays active.
		ctx.on("load-tools/changed", outdate_all)
	end,
}

return plugin
