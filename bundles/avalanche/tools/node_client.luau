--!strict
-- One call's view of a network. It notes the source of each answer, so that no tool can forget to.

local networks_plugin = require("../networks/networks")
local units = require("../lib/units")

export type Client = {
	network: networks_plugin.NetworkInfo,
	networks: networks_plugin.Service,
	send: (method: string, params: any) -> networks_plugin.Answer,
	ask: (method: string, params: any) -> any,
	need: (method: string, params: any, what: string?) -> any,
	try: (method: string, params: any) -> (any, string?),
	health: () -> any,
	coins: (wei: Integer?) -> string?,
	source: () -> string?,
}

local function open(networks: networks_plugin.Service, name: string): Client
	local network = networks.get(name)
	local node = { network = network, networks = networks }
	-- A place is "on NETWORK, from HOST".
	local places: { string } = {}
	local asked: { [string]: { string } } = {}

	local function note_source(source: string)
		local what, place = string.match(source, "^(.-) (on .*)$")
		if not what or not place then
			return
		end
		if not asked[place] then
			table.insert(places, place)
			asked[place] = {}
		end
		if not table.find(asked[place], what) then
			table.insert(asked[place], what)
		end
	end

	--- Raises unless the node answers, with a result or a refusal.
	function node.send(method: string, params: any): networks_plugin.Answer
		local answer = networks.send(name, method, params)
		if not answer.error then
			note_source(answer.source)
		end
		return answer
	end

	--- nil where the node answers null.
	function node.ask(method: string, params: any): any
		local answer = node.send(method, params)
		if answer.error then
			error(answer.error, 0)
		end
		return answer.result
	end

	function node.need(method: string, params: any, what: string?): any
		local result = node.ask(method, params)
		if result == nil and what then
			error(`not_found: {name} has no {what} ({node.source()})`, 0)
		elseif result == nil then
			error(`failed: the node gave no result ({node.source()})`, 0)
		end
		return result
	end

	--- For what not every node offers: the result, or nil and why there is none.
	function node.try(method: string, params: any): (any, string?)
		local answered, result = pcall(node.need, method, params)
		if answered then
			return result, nil
		end
		return nil, tostring(result)
	end

	function node.health(): any
		local report, source = networks.health(name)
		note_source(source)
		return report
	end

	function node.coins(wei: Integer?): string?
		return units.wei(wei, network.symbol)
	end

	function node.source(): string?
		local parts = {}
		for index, place in places do
			parts[index] = `{table.concat(asked[place], ", ")} {place}`
		end
		return if #parts > 0 then table.concat(parts, "; ") else nil
	end

	return node
end

return { open = open }
