--!strict
-- Reads which chain a signed transaction is for. What cannot be read with certainty raises.

local bigint = require("@wrench/bigint")
local encoding = require("@wrench/encoding")
local hash = require("@wrench/hash")
local ids = require("../lib/ids")

--- By the transaction's type. Type 4 is absent on purpose: it carries authorisations that can hold on any chain.
local LAYOUTS: { [number]: { fields: number, to: number } } = { { fields = 11, to = 5 }, { fields = 12, to = 6 } }
local LEGACY = { fields = 9, to = 4 }

local raw_transaction = {}

local function unreadable(why: string): never
	error(`denied: the raw transaction {why}, so its chain cannot be checked`, 0)
end

local function number_of(bytes: string): string
	return if #bytes > 32
		then unreadable("has a number of over 32 bytes")
		else bigint.format(`0x0{encoding.hex(bytes)}`)
end

--- The first and last byte of the content of the RLP item at `at`, and whether it is a list.
local function rlp_item(bytes: string, at: number): (number, number, boolean)
	local lead = string.byte(bytes, at) or unreadable("ends too soon")
	if lead < 0x80 then
		return at, at, false
	end
	local first = at + 1
	local length = lead % 0x40
	if length > 55 then
		first += length - 55
		length = tonumber(number_of(string.sub(bytes, at + 1, first - 1))) :: number
	end
	if first + length - 1 > #bytes then
		unreadable("ends too soon")
	end
	return first, first + length - 1, lead >= 0xc0
end

--- `to` is nil where it makes a contract.
function raw_transaction.evm(given: any): { chain_id: string, to: string?, value: string, data_bytes: number }
	local bytes = ids.bytes(given, "a raw transaction")
	local kind = string.byte(bytes, 1) or unreadable("is empty")
	local layout = if kind >= 0xc0 then LEGACY else LAYOUTS[kind] or unreadable("is not of type 0, 1 or 2")
	local at, last, is_list = rlp_item(bytes, if layout == LEGACY then 1 else 2)
	local fields: { string } = {}
	while at <= last and #fields <= layout.fields do
		local first, stop = rlp_item(bytes, at)
		table.insert(fields, string.sub(bytes, first, stop))
		at = stop + 1
	end
	if not is_list or last ~= #bytes or #fields ~= layout.fields then
		unreadable("is not one signed transaction")
	end
	local chain_id = number_of(fields[if layout == LEGACY then 7 else 1])
	if layout == LEGACY then
		if bigint.compare(chain_id, 35) < 0 then
			error("denied: the raw transaction names no chain id (EIP-155), so it would be valid on mainnet too", 0)
		end
		chain_id = bigint.div(bigint.sub(chain_id, 35), 2)
	end
	return {
		chain_id = chain_id,
		to = if fields[layout.to] == "" then nil else ids.evm(`0x{encoding.hex(fields[layout.to])}`),
		value = number_of(fields[layout.to + 1]),
		data_bytes = #fields[layout.to + 2],
	}
end

--- A P-Chain, X-Chain or atomic transaction starts with a codec version, a type and the network's id.
function raw_transaction.network_id(given: any): string
	local bytes = ids.bytes(given, "a raw transaction")
	if #bytes < 14 or string.sub(bytes, 1, 2) ~= "\0\0" then
		unreadable("is not in Avalanche's codec 0")
	elseif string.sub(hash.sha256(string.sub(bytes, 1, -5)), -8) ~= encoding.hex(string.sub(bytes, -4)) then
		unreadable("does not end with its checksum")
	end
	return number_of(string.sub(bytes, 7, 10))
end

return raw_transaction
