--!strict
-- What must hold before anything is signed, written or operated. No flag, config or caller is an input here.

local bigint = require("@wrench/bigint")
local descriptors = require("../networks/descriptors")
local ids = require("../lib/ids")
local methods = require("./methods")
local raw_transaction = require("./raw_transaction")
local text = require("@wrench/text")
local units = require("../lib/units")

local NEVER = "Nothing changes that; build an unsigned transaction for your own wallet, or use fuji"
local TRANSACTION_KEYS = "from to value data input gas gasPrice maxFeePerGas maxPriorityFeePerGas nonce chainId type"

type Network = descriptors.Network

--- Returns the parameters to send, and a few words on what they do.
type Check = (network: Network, params: any) -> (any, string?)

local function expect_id(what: string, actual: any, network: Network, key: string)
	local expected = (network :: any)[key]
	local is_number, id = pcall(bigint.add, actual, 0)
	if is_number and id == tostring(expected) then
		return
	end
	local shown = if is_number then text.head(id, 40) else "that is no number"
	local mainnet = if shown == tostring((descriptors.MAINNET :: any)[key]) then ", which is mainnet" else ""
	error(`denied: {what} {string.gsub(key, "_", " ")} {shown}{mainnet}; {network.name} has {expected}`, 0)
end

--- Nodes match keys without regard to case, so a key that is not checked could stand in for one that is.
local function expect_keys(object: any, keys: string, what: string)
	if type(object) ~= "table" then
		error(`invalid: {what} must be an object`, 0)
	end
	local allowed = string.split(keys, " ")
	for key in object :: { [any]: any } do
		if not table.find(allowed, key) then
			error(`invalid: {what} may have only the keys {table.concat(allowed, ", ")}`, 0)
		end
	end
end

local function positional(params: any, count: number): { any }
	if type(params) ~= "table" or #params ~= count then
		error(`invalid: params must be an array of {count}`, 0)
	end
	return params
end

local function transfer(value: Integer, to: string?, data_bytes: number): string
	local data = if data_bytes > 0 then `, with {data_bytes} bytes of data` else ""
	return `{units.wei(value, "AVAX")} to {to or "a new contract"}{data}`
end

local function check_signed(network: Network, params: any): (any, string?)
	local transaction = raw_transaction.evm(positional(params, 1)[1])
	expect_id("the raw transaction is for", transaction.chain_id, network, "chain_id")
	return params, transfer(transaction.value, transaction.to, transaction.data_bytes)
end

--- The chain id is always sent, so that the signature is of no use elsewhere.
local function check_unsigned(network: Network, params: any): (any, string?)
	local given = positional(params, 1)[1]
	expect_keys(given, TRANSACTION_KEYS, "the transaction")
	expect_id("the transaction is for", given.chainId or network.chain_id, network, "chain_id")
	local transaction = table.clone(given)
	local value = given.value or "0x0"
	if type(value) ~= "string" or not string.find(value, "^0x%x+$") then
		error('invalid: "value" is wei in hexadecimal, as in "0xde0b6b3a7640000"; avalanche_build works it out', 0)
	end
	transaction.chainId = units.quantity(network.chain_id :: number)
	local data = ids.bytes(given.input or given.data or "0x", "call data")
	return { transaction }, `{transfer(value, given.to and ids.evm(given.to), #data)}, from {ids.evm(given.from)}`
end

local function check_typed(network: Network, params: any): (any, string?)
	local typed = positional(params, 2)[2]
	expect_keys(typed, "types primaryType domain message", "the typed data")
	expect_keys(typed.domain, "name version chainId verifyingContract salt", "its domain")
	expect_id("the typed data is for", typed.domain.chainId, network, "chain_id")
	return params, nil
end

local function check_issued(network: Network, params: any): (any, string?)
	expect_keys(params, "tx encoding", "params")
	if params.encoding ~= nil and params.encoding ~= "hex" then
		error('invalid: "encoding" must be "hex"', 0)
	end
	expect_id("the raw transaction is for", raw_transaction.network_id(params.tx), network, "network_id")
	return params, nil
end

local function check_message(_: Network, params: any): (any, string?)
	return positional(params, 2), "a signed message is not tied to any chain"
end

local CHECKS: { [string]: Check } = {
	eth_sendRawTransaction = check_signed,
	eth_sendTransaction = check_unsigned,
	eth_signTransaction = check_unsigned,
	eth_signTypedData_v4 = check_typed,
	eth_sign = check_message,
	personal_sign = check_message,
	["platform.issueTx"] = check_issued,
	["avm.issueTx"] = check_issued,
	["wallet.issueTx"] = check_issued,
	["avax.issueTx"] = check_issued,
}

local function confirm_chain(network: Network, api: string, ask: (string) -> (any, string)): string
	local is_evm = api == "c_rpc" or api == "avax_rpc"
	local answered, answer = pcall(ask, if is_evm then "eth_chainId" else "info.getNetworkID")
	if not answered then
		error(`denied: the node did not say which chain it is ({answer})`, 0)
	end
	local key = if is_evm then "chain_id" else "network_id"
	local id = if not is_evm and type(answer) == "table" then answer.networkID else answer
	expect_id(`the node configured for {network.name} reports`, id, network, key)
	return `the node confirms {string.gsub(key, "_", " ")} {if is_evm then network.chain_id else network.network_id}`
end

--- Raises unless the request may go, given a yes. Returns the parameters to send, and what to tell the user.
local function vet(network: Network, method: string, params: any, ask: (string) -> (any, string)): (any, string)
	local known = methods.find(method)
	if network.name == "mainnet" then
		error(`denied: {method} is {known.class}, which is never allowed on mainnet. {NEVER}`, 0)
	elseif not network.write_enabled then
		error(`denied: {method} is {known.class}, and {network.name} is read-only; only fuji and local are not`, 0)
	end
	local identity = confirm_chain(network, known.api, ask)
	local checked = params
	local effect: string? = nil
	if known.class ~= "infra:operate" then
		local check = CHECKS[method] or error(`denied: {method} neither signs nor writes`, 0)
		checked, effect = check(network, params)
	end
	return checked, `{known.class} on {network.name} ({identity}): {method}{if effect then `, {effect}` else ""}`
end

return vet
