--!strict
-- The networks, and the state of their nodes.

local common = require("./common")
local node_client = require("./node_client")
local units = require("../lib/units")

local function networks(node: node_client.Client): any
	local listed = {}
	for index, name in node.networks.names() do
		listed[index] = node.networks.get(name)
	end
	return { default = node.network.name, networks = listed, source = "Wrench's settings; no node was asked" }
end

local function health(node: node_client.Client, facts: any): string?
	local answered, report = pcall(node.health)
	if not answered then
		return tostring(report)
	end
	facts.healthy = report.healthy
	for name, check in report.checks or {} do
		if check.error then
			facts.failing = facts.failing or {}
			facts.failing[name] = check.error
		end
	end
	return nil
end

--- Public endpoints offer only some of this, so what is missing is listed and the rest is kept.
local function status(node: node_client.Client): any
	local facts: any = {}
	local missing: { [string]: string? } = {}
	local function get(name: string, method: string, params: any, key: string?): any
		local result, why = node.try(method, params)
		missing[name] = why
		return if result ~= nil and key then result[key] else result
	end

	facts.chain_id = units.count(get("chain_id", "eth_chainId"))
	facts.c_chain_height = facts.chain_id and units.count(get("c_chain_height", "eth_blockNumber"))
	facts.network_id = units.count(get("network_id", "info.getNetworkID", nil, "networkID"))
	if facts.network_id then
		facts.version = get("version", "info.getNodeVersion", nil, "version")
		facts.bootstrapped = {}
		for _, chain in { "C", "P", "X" } do
			facts.bootstrapped[chain] = get("bootstrapped", "info.isBootstrapped", { chain = chain }, "isBootstrapped")
		end
	end
	missing.healthy = health(node, facts)
	if not node.source() then
		error(missing.chain_id, 0)
	end
	for _, key in { "chain_id", "network_id" } do
		local expected = (node.network :: any)[key]
		if facts[key] and expected and facts[key] ~= tostring(expected) then
			facts.warning = `this node is not {node.network.name}, whose {key} is {expected}; check its URL`
		end
	end
	facts.unavailable = if next(missing) then missing else nil
	return facts
end

local function peers(node: node_client.Client, args: any): any
	local list = node.need("info.peers").peers or {}
	table.sort(list, function(a: any, b: any): boolean
		return a.nodeID < b.nodeID
	end)
	local page = common.page(list, args, function(peer: any)
		return { node = peer.nodeID, ip = peer.ip, version = common.name(peer.version), last_heard = peer.lastReceived }
	end)
	return { peers = page }
end

local tools: { common.ToolSpec } = {
	{
		name = "networks",
		class = "docs:read",
		description = "The networks, their ids and hosts, and which can be written.",
		run = networks,
	},
	{
		name = "node",
		class = "infra:read",
		description = "A node's health, version and height, and which chain it really is.",
		run = status,
	},
	{
		name = "peers",
		class = "infra:read",
		description = "A node's peers.",
		properties = common.paged({}),
		run = peers,
	},
}

return tools
