--!strict
-- One call's view of a network. It notes the source of each answer, so that no tool can forget to.

local methods = require("../policy/methods")
local units = require("../lib/units")

return function(networks: any, name: string): any
	local network = networks.get(name)
	local node = { network = network, networks = networks }
	local asked: { [string]: { string } }, places: { string } = {}, {}

	local function noted(result: any, source: string): any
		local what, place = string.match(source, "^(.-) (on .*)$")
		if what and place then
			places[#places + 1] = if asked[place] then nil else place :: any
			asked[place] = asked[place] or {}
			asked[place][#asked[place] + 1] = if table.find(asked[place], what) then nil else what :: any
		end
		return result
	end

	--- nil where the node answers null.
	function node.ask(method: string, params: any): any
		local send = if methods.acts(methods.class(method)) then networks.act else networks.read
		return noted(send(name, method, params))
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
		return noted(networks.health(name))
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
