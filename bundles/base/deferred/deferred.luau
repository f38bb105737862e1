--!strict
-- Deferred tools cost a line of the prompt each, and their schemas only once the model loads them.

local text = require("@wrench/text")

local MAX_GIST = 70
-- Past this many, as with a large MCP server, the index has names only.
local MAX_DESCRIBED = 40

--- What one agent is told and offered. Listing the tools copies every schema, so it is not done at each step.
type View = { mode: string?, stale: boolean, index: string?, withdraw: Undo }

local function gist(description: string): string
	local line = string.gsub(text.trim(description), "%s+", " ")
	local clause = string.match(line, "^(.-)[.:;] ") or string.gsub(line, "%.$", "")
	return if #clause > MAX_GIST then `{text.head(clause, MAX_GIST)}…` else clause
end

local function index_of(tools: { ToolInfo }): string?
	local lines = { "More tools, to load with load_tools before use:" }
	for _, tool in tools do
		table.insert(lines, if #tools > MAX_DESCRIBED then tool.name else `{tool.name}: {gist(tool.description)}`)
	end
	return if #tools > 0 then table.concat(lines, "\n") else nil
end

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
	for _, tool in agent.ctx.tools.list() do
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
		index = if can_load then index_of(deferred) else nil,
		withdraw = agent.ctx.tools.offer(offered),
	}
end

local plugin: Plugin = {
	name = "load-tools",
	description = "Lists deferred tools in the prompt, and loads them on demand.",
	inject = { "tools", "prompt", "session" },
	permissions = { steer = true },
	apply = function(ctx: Context)
		local views: { [string]: View } = {}

		local function outdate(agent: Agent)
			local view = views[agent.id]
			if view then
				view.stale = true
			end
		end

		local function load_for(agent: Agent, names: { string })
			local loaded = loaded_by(ctx, agent)
			for _, tool in agent.ctx.tools.list() do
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
					if view then
						view.withdraw()
					end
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
				local known = names_of(call.agent.ctx.tools.list())
				for _, name in args.names do
					if not table.find(known, name) then
						local nearest = text.nearest(name, known)
						local cure = if nearest then `did you mean "{nearest}"?` else "see the list in the prompt"
						error(`not_found: nothing was loaded, as there is no tool "{name}"; {cure}`, 0)
					end
				end
				load_for(call.agent, args.names)
				return `Loaded {table.concat(args.names, ", ")}.`
			end,
		})

		-- A model that guessed the arguments wrongly gets the schema for its next try.
		ctx.on("tools/result", function(event: ToolEvent)
			local decision = event.decision
			if event.caller == "model" and decision and decision.by == "host" then
				load_for(event.agent, { event.name })
			end
		end)
		ctx.on("turn/start", function(event: { agent: Agent })
			outdate(event.agent)
		end)
		ctx.on("plugin/status", function()
			for _, view in views do
				view.stale = true
			end
		end)
		ctx.on("session/end", function(event: { agent: Agent })
			views[event.agent.id] = nil
		end)
	end,
}

return plugin
