--!strict
-- Balances, blocks, transactions and fees, on each of the three chains.

local bigint = require("@wrench/bigint")
local common = require("./common")
local ids = require("../lib/ids")
local node_client = require("./node_client")
local units = require("../lib/units")

local PREFIXES: { [string]: string } = { P = "platform", X = "avm" }
local MAX_INPUT = 2050
local BASE_UNITS = "its amounts are in base units: nAVAX for AVAX, 10^9 to the AVAX"

local function x_balances(node: node_client.Client, address: string, args: any): any
	return common.page(node.need("avm.getAllBalances", { address = address }).balances, args, function(held: any)
		if held.asset == "AVAX" then
			return { asset = held.asset, balance = units.navax(held.balance) }
		end
		local asset = node.need("avm.getAssetDescription", { assetID = held.asset })
		local decimals = tonumber(asset.denomination) :: number
		local symbol = common.name(asset.symbol) :: string
		return { asset = held.asset, balance = units.show(held.balance, decimals, symbol, "base units") }
	end)
end

local function balance(node: node_client.Client, args: any): any
	if string.find(args.address, "^%s*0[xX]") then
		local address = ids.evm(args.address)
		local at = { address, common.block(args.block) }
		return {
			address = address,
			balance = node.coins(node.need("eth_getBalance", at)),
			nonce = units.count((node.try("eth_getTransactionCount", at))),
		}
	end
	local address, chain = ids.native(args.address, node.network)
	if args.block then
		error("invalid: only the C-Chain has balances at an earlier block", 0)
	elseif chain == "X" then
		return { address = address, balances = x_balances(node, address, args) }
	end
	local held = node.need("platform.getBalance", { addresses = { address } })
	return {
		address = address,
		balance = units.navax(held.balance),
		unlocked = units.navax(held.unlocked),
		locked_stakeable = units.navax(held.lockedStakeable),
		locked_not_stakeable = units.navax(held.lockedNotStakeable),
	}
end

local function native_block(node: node_client.Client, prefix: string, given: any): any
	local id = common.block_word(given)
	id = if id == "latest" then tostring(node.need(`{prefix}.getHeight`).height) else id
	if #id <= 20 and string.find(id, "^%d+$") then
		local found = node.need(`{prefix}.getBlockByHeight`, { height = id, encoding = "json" })
		return { number = id, block = found.block, note = BASE_UNITS }
	end
	local params = { blockID = ids.cb58(id, "a block's height or id"), encoding = "json" }
	return { id = id, block = node.need(`{prefix}.getBlock`, params).block, note = BASE_UNITS }
end

local function block(node: node_client.Client, args: any): any
	if PREFIXES[args.chain] then
		return native_block(node, PREFIXES[args.chain], args.block)
	end
	local is_hash = type(args.block) == "string" and #args.block > 40
	local id = if is_hash then ids.hash(args.block) else common.block(args.block)
	local method = if is_hash then "eth_getBlockByHash" else "eth_getBlockByNumber"
	local found = node.need(method, { id :: any, false }, `block {args.block or id}`)
	return {
		number = units.count(found.number),
		hash = found.hash,
		parent = found.parentHash,
		time = common.time(found.timestamp),
		gas_used = units.count(found.gasUsed),
		gas_limit = units.count(found.gasLimit),
		base_fee = units.gas_price(found.baseFeePerGas),
		transactions = common.page(found.transactions, args),
	}
end

local function transaction(node: node_client.Client, args: any): any
	local prefix = PREFIXES[args.chain]
	if prefix then
		local id = ids.cb58(args.id, "a transaction id")
		local state = node.need(`{prefix}.getTxStatus`, { txID = id })
		local is_final = state.status == "Committed" or state.status == "Accepted" or state.status == "Aborted"
		local found = if is_final then node.need(`{prefix}.getTx`, { txID = id, encoding = "json" }).tx else nil
		local note = found and BASE_UNITS
		return { id = id, status = state.status, reason = state.reason, transaction = found, note = note }
	elseif not string.find(args.id, "^%s*0x") then
		error(`invalid: "{args.id}" is no C-Chain hash; for a P-Chain or X-Chain id, name the chain`, 0)
	end
	local found = node.need("eth_getTransactionByHash", { ids.hash(args.id) }, `transaction {args.id}`)
	local input = found.input or "0x"
	return {
		hash = found.hash,
		from = common.address(found.from),
		to = common.address(found.to),
		value = node.coins(found.value),
		nonce = units.count(found.nonce),
		gas_limit = units.count(found.gas),
		block = units.count(found.blockNumber) or "pending",
		input = if #input > MAX_INPUT then `{string.sub(input, 1, MAX_INPUT)}… ({#input // 2 - 1} bytes)` else input,
	}
end

local function receipt(node: node_client.Client, args: any): any
	local missing = `receipt for {args.hash}: the transaction is pending, or unknown`
	local found = node.need("eth_getTransactionReceipt", { ids.hash(args.hash) }, missing)
	return {
		hash = found.transactionHash,
		status = if units.count(found.status) == "1" then "succeeded" else "reverted",
		block = units.count(found.blockNumber),
		from = common.address(found.from),
		to = common.address(found.to),
		contract = common.address(found.contractAddress),
		gas_used = units.count(found.gasUsed),
		fee = found.effectiveGasPrice and node.coins(bigint.mul(found.gasUsed, found.effectiveGasPrice)),
		logs = common.page(found.logs, args, common.log),
	}
end

local function fees(node: node_client.Client, args: any): any
	if args.chain == "X" then
		local found = node.need("avm.getTxFee")
		return { transaction = units.navax(found.txFee), create_asset = units.navax(found.createAssetTxFee) }
	elseif args.chain == "P" then
		return {
			price_per_gas = units.navax(node.need("platform.getFeeState").price),
			l1_validator_price_per_second = units.navax((node.try("platform.getValidatorFeeState") or {}).price),
		}
	end
	local price = node.need("eth_gasPrice")
	return {
		gas_price = units.gas_price(price),
		base_fee = units.gas_price((node.try("eth_getBlockByNumber", { "latest" :: any, false }) or {}).baseFeePerGas),
		priority_fee = units.gas_price((node.try("eth_maxPriorityFeePerGas"))),
		plain_transfer = node.coins(bigint.mul(price, 21000)),
	}
end

local tools: { common.ToolSpec } = {
	{
		name = "balance",
		class = "chain:read",
		description = "The balance of an address on the C-Chain (0x…), P-Chain (P-…) or X-Chain (X-…).",
		properties = common.paged({ address = common.TEXT, block = common.BLOCK }),
		required = { "address" },
		positional = { "address" },
		run = balance,
	},
	{
		name = "block",
		class = "chain:read",
		description = "A block, by number, hash or id. By default the latest.",
		properties = common.paged({ block = { type = { "string", "integer" } }, chain = common.CHAIN }),
		positional = { "block" },
		run = block,
	},
	{
		name = "transaction",
		command = "tx",
		class = "chain:read",
		description = "A transaction, by hash or id.",
		properties = { id = common.TEXT, chain = common.CHAIN },
		required = { "id" },
		positional = { "id" },
		run = transaction,
	},
	{
		name = "receipt",
		command = "tx-receipt",
		class = "chain:read",
		description = "The outcome, fee and logs of a C-Chain transaction.",
		properties = common.paged({ hash = common.TEXT }),
		required = { "hash" },
		positional = { "hash" },
		run = receipt,
	},
	{
		name = "fees",
		class = "chain:read",
		description = "What transactions cost now.",
		properties = { chain = common.CHAIN },
		run = fees,
	},
}

return tools
