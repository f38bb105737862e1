--!strict
-- The one plugin of this bundle that may reach a node. Any plugin can inject it, so it trusts none of them:
-- all get reads, and the catalogue alone gets `act`, which vets the request again just before it is sent.

local descriptors = require("./descriptors")
local methods = require("../policy/methods")
local text = require("@wrench/text")
local vet = require("../policy/vet")
local wire = require("./wire")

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

local function outline(network: any): any
	local shown = table.clone(network)
	shown.urls, shown.hosts = nil, {}
	for _, api in { "c_rpc", "p_rpc", "x_rpc", "info_rpc" } do
		shown.hosts[api] = network.urls[api] and descriptors.origin(network.urls[api])
	end
	return shown
end

local function apply(ctx: Context, config: any)
	local networks, names = descriptors.all(config), {}
	for name in networks do
		table.insert(names, name)
	end
	table.sort(names)
	local preferred: { [string]: string } = {}

	local function find(name: any): any
		local choices = table.concat(names, ", ")
		return networks[name]
			or error(`not_found: there is no network "{text.head(tostring(name), 60)}"; use {choices}`, 0)
	end

	local function default(agent: Agent?): string
		return if agent then preferred[agent.id] or default(agent.parent) else descriptors.DEFAULT
	end

	local function vetted(name: string, method: string, params: any): (any, string)
		local network = find(name)
		return vet(network, method, params, function(question: string): (any, string)
			return wire.call(ctx, network, question, nil)
		end)
	end

	local function read(name: string, method: string, params: any): (any, string)
		if methods.acts(methods.find(method).class) then
			error(`denied: {method} is not a read; call the tool avalanche_rpc, which passes the gate`, 0)
		end
		return wire.call(ctx, find(name), method, params)
	end

	local function act(name: string, method: string, params: any): (any, string)
		local checked = vetted(name, method, params)
		return wire.call(ctx, find(name), method, checked)
	end

	local function prefer(session: string, name: string?)
		preferred[session] = name and find(name).name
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
			get = function(name: string): any
				return outline(find(name))
			end,
			read = read,
			health = function(name: string): (any, string)
				return wire.health(ctx, find(name))
			end,
			vet = function(name: string, method: string, params: any): string
				return (select(2, vetted(name, method, params)))
			end,
			act = if consumer.id == "avalanche-tools" then act else nil,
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
