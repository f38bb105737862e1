--!strict
-- Registers every tool of the catalogue in one way: with its class, its network and its source.

local definitions = require("./definitions")
local json = require("@wrench/json")
local methods = require("../policy/methods")
local networks_plugin = require("../networks/networks")
local node_client = require("./node_client")

local ORDER = { "network", "total", "offset", "next_offset" }

--- Models often send "" for an argument that they mean to leave out.
local function without_blanks(args: { [string]: any }, required: { string }): { [string]: any }
	local kept = {}
	for key, value in args do
		kept[key] = if value == "" and not table.find(required, key) then nil else value
	end
	return kept
end

--- Arguments are checked before a node is asked, so what goes wrong afterwards lies in its answer.
local function facts_of(tool: definitions.Definition, node: node_client.Client, args: any): any
	local ran, facts = pcall(tool.run, node, args)
	if ran then
		return facts
	end
	local problem = tostring(facts)
	local kind = string.match(problem, "^([%l_]+): ")
	if node.source() and (not kind or kind == "invalid") then
		error(`failed: {node.source()}: the answer is not what was expected ({problem})`, 0)
	end
	error(problem, 0)
end

local function register(ctx: Context, networks: networks_plugin.Service, tool: definitions.Definition)
	local function is_read(args: any): boolean
		return not methods.acts(tool.class or methods.class(args.method))
	end

	ctx.tools.register({
		name = `avalanche_{tool.name}`,
		description = tool.description,
		parameters = {
			type = "object",
			properties = tool.properties,
			required = if #tool.required > 0 then tool.required else nil,
			additionalProperties = false,
		},
		read_only = if tool.class then is_read(nil) else is_read,
		meta = { class = tool.class or "by method", changes_files = false },
		run = function(args: any, call: Call)
			local node = node_client.open(networks, networks.choose(args.network, call.agent))
			local facts = facts_of(tool, node, without_blanks(args, tool.required))
			facts.network = if tool.properties.network then node.network.name else nil
			facts.source = facts.source or node.source()
			local evidence = { source = facts.source, transaction = if is_read(args) then nil else facts.id }
			return json.encode(facts, { order = ORDER }), { summary = facts.source, evidence = evidence }
		end,
	})
end

local plugin: Plugin = {
	name = "avalanche-tools",
	description = "The catalogue of tools for Avalanche.",
	-- The gate is here only so that these tools never exist without it.
	inject = { "avalanche-gate", "avalanche-networks", "tools" },
	apply = function(ctx: Context)
		for _, tool in definitions do
			register(ctx, ctx["avalanche-networks"], tool)
		end
	end,
}

return plugin
