--!strict
-- Avalanche's own MCP server. The tools named here pass the same gate, as reads; the rest are left out.
-- The MCP client labels each result as outside data.

local PREFIX = "mcp__avalanche__"
local LABEL = "[Unverified: confirm any chain fact in this with an avalanche_* tool.]"
local CONFIRM = "You used chain data from the MCP server, which may not be the only source of a chain fact. "
	.. "Confirm it with an avalanche_* tool, or say that it is unconfirmed."
local WARNING = "This answer used chain data from Avalanche's MCP server, and no node confirmed it."

local CLASSES: { [string]: { string } } = {
	["docs:read"] = {
		"docs_*",
		"cli_*",
		"rpc_lookup*",
		"acp_*",
		"build_plan",
		"console_*",
		"list_resources",
		"read_resource",
	},
	["chain:read"] = { "platform_get*", "onchain_lookup", "onchain_activity", "chain_stats" },
	["infra:read"] = { "info_*" },
}

--- What the running turn has read of a chain.
type ChainReads = { from_mcp: boolean?, from_node: boolean?, reminded: boolean? }

local function settings(): { [string]: ToolSettings }
	local tools: { [string]: ToolSettings } = { ["*"] = { disabled = true } }
	for class, names in CLASSES do
		for _, name in names do
			tools[name] = { disabled = false, read_only = true, meta = { class = class } }
		end
	end
	return tools
end

local function is_from_mcp(call: ToolEvent): boolean
	return string.sub(call.name, 1, #PREFIX) == PREFIX
end

local function is_chain_fact(call: ToolEvent): boolean
	return call.result ~= nil and not call.result.error and call.tool.meta.class ~= "docs:read"
end

local function is_unconfirmed(reads: ChainReads): boolean
	return reads.from_mcp == true and not reads.from_node
end

local function apply(ctx: Context, config: { url: string })
	ctx.on("tools/post-execute", function(call: ToolEvent): any
		return if is_from_mcp(call) then { text = `{call.text}\n{LABEL}` } else nil
	end, { order = 1000 })

	ctx.on("turn/start", function(event: TurnStart)
		event.agent.state.reads = {}
	end)

	ctx.on("tools/result", function(call: ToolEvent)
		local reads: ChainReads? = call.agent.state.reads
		if reads and is_chain_fact(call) then
			reads.from_mcp = reads.from_mcp or is_from_mcp(call)
			reads.from_node = reads.from_node or call.tool.plugin == "avalanche-tools"
		end
	end)

	ctx.on("agent/turn-stopping", function(event: TurnStopping): string?
		local reads: ChainReads = event.agent.state.reads or {}
		if not is_unconfirmed(reads) or reads.reminded then
			return nil
		end
		reads.reminded = true
		return CONFIRM
	end)

	ctx.on("turn/end", function(event: TurnEnd)
		if is_unconfirmed(event.agent.state.reads or {}) then
			ctx.ui.notify(WARNING, "warning")
		end
	end)

	ctx.mcp.add("avalanche", { url = config.url, tools = settings() })
end

local plugin: Plugin = {
	name = "avalanche-mcp",
	description = "Avalanche's MCP server, read-only and labelled as outside data.",
	inject = { "avalanche-gate", "mcp", "ui" },
	permissions = function(config: any): Permissions
		return { steer = true, net = { config.url } }
	end,
	config = {
		type = "object",
		properties = { url = { type = "string", default = "https://build.avax.network/api/mcp" } },
		additionalProperties = false,
	},
	apply = apply,
}

return plugin
