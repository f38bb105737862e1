--!strict
-- Deferred tools cost a line of the prompt each, and their schemas only once the model loads them.

--- What one agent is told and offered. There may be a thousand tools, so they are not listed at each step.
type View = { mode: string?, stale: boolean, index: string?, withdraw: Undo? }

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

local function survey(ctx: Context, agent: Agent): View
	local deferred: { ToolInfo }, can_load = {}, false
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
		stale = false,
		index = if can_load then require("./index").describe(deferred) else nil,
		withdraw = if #offered > 0 then agent.ctx.tools.offer(offered) else nil,
	}
end

local plugin: Plugin = {
	name = "load-tools",
	description = "Lists deferred tools in the prompt, and loads them on demand.",
	inject = { "tools", "prompt", "session" },
	permissions = { steer = true },
	apply = function(ctx: Context)
		local views: { [string]: View } = {}
		local following: Undo? = nil

		local function outdate(agent: Agent)
			local view = views[agent.id]
			if view then
				view.stale = true
			end
		end

		local function outdate_all()
			for _, view in views do
				view.stale = true
			end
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
				local view = views[agent.id]
				if not view or view.stale or view.mode ~= agent.mode then
					if view and view.withdraw then
						view.withdraw()
					end
					-- Not in `apply`, as every plugin's status comes at start, when there is no view yet.
					following = following or ctx.on("plugin/status", outdate_all)
					view = survey(ctx, agent)
					views[agent.id] = view
				end
				return view.index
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
				local known, wanted: { string }, answers: { string } = names_of(tools), {}, {}
				for _, name in args.names do
					if string.find(name, "*", 1, true) then
						answers[#answers + 1] = require("./index").search(tools, name)
					elseif table.find(known, name) then
						table.insert(wanted, name)
					else
						local nearest = require("@wrench/text").nearest(name, known)
						local cure = if nearest then `did you mean "{nearest}"?` else "see the list in the prompt"
						error(`not_found: nothing was loaded, as there is no tool "{name}"; {cure}`, 0)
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
		ctx.on("turn/start", function(event: { agent: Agent })
			outdate(event.agent)
		end)
		-- For a plugin whose tools come and go while it stays active.
		ctx.on("load-tools/changed", outdate_all)
		ctx.on("session/end", function(event: { agent: Agent })
			views[event.agent.id] = nil
		end)
	end,
}

return plugin
