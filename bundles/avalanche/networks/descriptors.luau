--!strict
-- The networks, as data. Config can say where a network is; which chain it is, and whether it may be written, is fixed.

local APIS: { [string]: string } =
	{ c_rpc = "/ext/bc/C/rpc", p_rpc = "/ext/bc/P", x_rpc = "/ext/bc/X", info_rpc = "/ext/info" }

--- Endpoints that lie beside one of those four, on the same node.
local SIBLINGS: { [string]: { of: string, path: string } } = {
	avax_rpc = { of = "c_rpc", path = "/ext/bc/C/avax" },
	wallet_rpc = { of = "x_rpc", path = "/ext/bc/X/wallet" },
	admin_rpc = { of = "info_rpc", path = "/ext/admin" },
	health = { of = "info_rpc", path = "/ext/health" },
}

export type Network = {
	name: string,
	--- By API, such as "c_rpc".
	urls: { [string]: string },
	symbol: string,
	chain_id: number?,
	network_id: number?,
	prefix: string?,
	write_enabled: boolean,
}

--- By network, the URL of each API and the coin's symbol.
export type Config = { [string]: { [string]: string } }

type Known = { base: string, chain_id: number, network_id: number, prefix: string?, write_enabled: boolean }

local KNOWN: { [string]: Known } = {
	mainnet = {
		base = "https://api.avax.network",
		chain_id = 43114,
		network_id = 1,
		prefix = "avax",
		write_enabled = false,
	},
	fuji = {
		base = "https://api.avax-test.network",
		chain_id = 43113,
		network_id = 5,
		prefix = "fuji",
		write_enabled = true,
	},
	["local"] = { base = "http://127.0.0.1:9650", chain_id = 43112, network_id = 12345, write_enabled = true },
}

local descriptors = { DEFAULT = "fuji", MAINNET = KNOWN.mainnet }

local URL = { type = "string", pattern = "^https?://[^/?#\\s]+\\S*$" }

descriptors.SCHEMA = {
	type = "object",
	additionalProperties = {
		type = "object",
		properties = { c_rpc = URL, p_rpc = URL, x_rpc = URL, info_rpc = URL, symbol = { type = "string" } },
		additionalProperties = false,
	},
} :: Schema

--- Scheme, host and port. The rest of a URL may hold a key, so it is never shown.
function descriptors.origin(url: string): string
	local scheme, authority = string.match(url, "^(%a+://)([^/?#]*)")
	return `{scheme}{string.match(authority or "", "[^@]*$")}`
end

local function sibling_url(url: string, standard_path: string, path: string): string
	local first, last = string.find(url, standard_path, 1, true)
	if first and last then
		return string.sub(url, 1, first - 1) .. path .. string.sub(url, last + 1)
	end
	return `{string.match(url, "^%a+://[^/?#]*")}{path}`
end

local function describe(name: string, own: { [string]: string }): Network
	local known: Known? = KNOWN[name]
	local urls: { [string]: string } = {}
	for api, path in APIS do
		urls[api] = own[api] or known and known.base .. path :: any
	end
	for api, place in SIBLINGS do
		urls[api] = urls[place.of] and sibling_url(urls[place.of], APIS[place.of], place.path)
	end
	return {
		name = name,
		urls = urls,
		symbol = if known then "AVAX" else own.symbol or "AVAX",
		chain_id = known and known.chain_id,
		network_id = known and known.network_id,
		prefix = known and known.prefix,
		write_enabled = known ~= nil and known.write_enabled,
	}
end

--- By name. A network that only the config knows can be read, never written: nothing says that it is a test network.
function descriptors.all(config: Config): { [string]: Network }
	local all = {}
	for name in KNOWN do
		all[name] = describe(name, config[name] or {})
	end
	for name, own in config do
		all[name] = describe(name, own)
	end
	return all
end

return descriptors
