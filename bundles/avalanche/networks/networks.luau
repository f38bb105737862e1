--!strict
-- The one plugin of this bundle that may reach a node. Any plugin can inject it, so it trusts none of them:
-- all get reads, and the catalogue alone gets `send`, which vets a request that acts again before it goes.

local descriptors = require("./descriptors")
local json_rpc = require("./json_rpc")
local methods = require("../policy/methods")
local text = require("@wrench/text")
local vet = require("../policy/vet")

type Network = descriptors.Network

export type Answer = json_rpc.Answer

--- A network with hosts in place of its URLs, which may hold keys.
export type NetworkInfo = {
	name: string,
	hosts: { [string]: string },
	symbol: string,
	chain_id: number?,
	network_id: number?,
	prefix: string?,
	write_enabled: boolean,
}

--- `read` and `health` return the node's answer, and where it came from.
export type Service = {
	names: () -> { string },
	default: (agent: Agent?) -> string,
	choose: (name: string?, agent: Agent) -> string,
	get: (name: string) -> NetworkInfo,
	read: (name: string, method: string, params: any) -> (any, string),
	health: (name: string) -> (any, string),
	--- Raises unless the request may go, given a yes. Returns what to tell the user.
	vet: (name: string, method: string, params: any) -> string,
	--- Only for the row avalanche-tools.
	send: (name: string, method: string, params: any) -> Answer,
	--- Only for the row avalanche-tasks. Sets the default of that agent and its subagents.
	prefer: (agent: Agent, name: string) -> (),
}

local function permissions(config: any): Permissions
	local urls = {}
	for _, network in descriptors.all(config) do
		for _, url in network.urls do
			urls[descriptors.origin(url)] = true
		end
	end
	local net: { string } = {}
	for origin in urls do
		table.insert(net, origin)
	end
	table.sort(net)
	return { net = net }
end

local function network_info(network: Network): NetworkInfo
	local hosts: { [string]: string } = {}
	for _, api in { "c_rpc", "p_rpc", "x_rpc", "info_rpc" } do
		if network.urls[api] then
			hosts[api] = descriptors.origin(network.urls[api])
		end
	end
	return {
		name = network.name,
		hosts = hosts,
		symbol = network.symbol,
		chain_id = network.chain_id,
		network_id = network.network_id,
		prefix = network.prefix,
		write_enabled = network.write_enabled,
	}
end

local function default(agent: Agent?): string
	if not agent then
		return descriptors.DEFAULT
	end
	return agent.state.network or default(agent.parent)
end

local function apply(ctx: Context, config: descriptors.Config)
	local networks = descriptors.all(config)
	local names: { string } = {}
	for name in networks do
		table.insert(names, name)
	end
	table.sort(names)

	local function find(name: any): Network
		local choices = table.concat(names, ", ")
		return networks[name]
			or error(`not_found: there is no network "{text.head(tostring(name), 60)}"; use {choices}`, 0)
	end

	local function vetted(name: string, method: string, params: any): (any, string)
		local network = find(name)
		return vet(network, method, params, function(question: string): (any, string)
			return json_rpc.call(ctx, network, question, nil)
		end)
	end

	local function read(name: string, method: string, params: any): (any, string)
		if methods.acts(methods.find(method).class) then
			error(`denied: {method} is not a read; call the tool avalanche_rpc, which passes the gate`, 0)
		end
		return json_rpc.call(ctx, find(name), method, params)
	end

	local function send(name: string, method: string, params: any): Answer
		local checked = params
		if methods.acts(methods.find(method).class) then
			checked = vetted(name, method, params)
		end
		return json_rpc.send(ctx, find(name), method, checked)
	end

	local function prefer(agent: Agent, name: string)
		agent.state.network = find(name).name
	end

	ctx.provide("avalanche-networks", function(consumer: Consumer)
		return {
			names = function(): { string }
				return names
			end,
			default = default,
			--- The gate and the tools have to agree on which network a call means.
			choose = function(name: string?, agent: Agent): string
				return if name and name ~= "" then name else default(agent)
			end,
			get = function(name: string): NetworkInfo
				return network_info(find(name))
			end,
			read = read,
			health = function(name: string): (any, string)
				return json_rpc.health(ctx, find(name))
			end,
			vet = function(name: string, method: string, params: any): string
				return (select(2, vetted(name, method, params)))
			end,
			send = if consumer.id == "avalanche-tools" then send else nil,
			prefer = if consumer.id == "avalanche-tasks" then prefer else nil,
		}
	end)
end

local plugin: Plugin = {
	name = "avalanche-networks",
	description = "Knows the networks, and talks to their nodes.",
	inject = { "http" },
	permissions = permissions,
	config = descriptors.SCHEMA,
	apply = apply,
}

return plugin
