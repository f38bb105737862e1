--!strict
-- Reading contracts: calls, ERC-20 tokens and logs.

local abi = require("../lib/abi")
local common = require("./common")
local ids = require("../lib/ids")
local json = require("@wrench/json")
local node_client = require("./node_client")
local units = require("../lib/units")

local function call(node: node_client.Client, args: any): any
	local data = common.call_data(args) or error("invalid: give a signature, or data", 0)
	local request = { to = ids.evm(args.to), from = args.from and ids.evm(args.from), data = data }
	local answer = node.need("eth_call", { request :: any, common.block(args.block) })
	if answer == "0x" then
		return { address = request.to, data = answer, note = "nothing was returned; there may be no contract there" }
	end
	return { address = request.to, data = answer, values = args.returns and abi.decode(args.returns, answer) }
end

local function token(node: node_client.Client, args: any): any
	local address = ids.evm(args.token)
	local holder = args.holder and ids.evm(args.holder)
	local block = common.block(args.block)
	local function get(signature: string, kind: string, ...: string): any
		local answer = node.need("eth_call", { { to = address, data = abi.call(signature, { ... }) } :: any, block })
		if answer == "0x" then
			error(`not_found: {address} on {node.network.name} is no ERC-20 token: {signature} returns nothing`, 0)
		elseif kind == "string" and #answer == 66 then
			-- Early tokens give their names as bytes32.
			return (string.gsub(ids.bytes(answer, "a name"), "%z+$", ""))
		end
		return abi.decode(kind, answer)[1]
	end
	-- The standard makes name, symbol and decimals optional.
	local function optional(signature: string, kind: string): any
		local answered, value = pcall(get, signature, kind)
		return if answered then value else nil
	end

	local supply = get("totalSupply()", "uint256")
	local symbol = common.name(optional("symbol()", "string"))
	local decimals = tonumber(optional("decimals()", "uint8") or "")
	local function amount(value: string): string?
		if decimals then
			return units.show(value, decimals, symbol or "tokens", "base units")
		end
		return `{value} base units`
	end
	return {
		address = address,
		name = common.name(optional("name()", "string")),
		symbol = symbol,
		decimals = decimals or "not given" :: any,
		total_supply = amount(supply),
		holder = holder,
		balance = holder and amount(get("balanceOf(address)", "uint256", holder)),
	}
end

local function logs(node: node_client.Client, args: any): any
	local topics = json.array()
	if args.event then
		topics[1] = abi.topic(args.event)
	end
	for _, topic in args.topics or {} do
		local is_address = #topic == 42
		local word = if is_address then `0x{string.rep("0", 24)}{string.sub(ids.evm(topic), 3)}` else topic
		table.insert(topics, if topic == "*" then json.null else ids.hash(word))
	end
	local filter = {
		address = args.address and ids.evm(args.address),
		topics = topics,
		fromBlock = common.block(args.from_block or args.to_block),
		toBlock = common.block(args.to_block),
	}
	return { logs = common.page(node.need("eth_getLogs", { filter }), args, common.log) }
end

local tools: { common.ToolSpec } = {
	{
		name = "call",
		class = "chain:read",
		description = "Call a contract's function without a transaction.",
		properties = common.calling({
			to = common.TEXT,
			from = common.TEXT,
			returns = common.described('Types to decode, such as "uint256,string"'),
			block = common.BLOCK,
		}),
		required = { "to" },
		positional = { "to", "signature", "args" },
		run = call,
	},
	{
		name = "token",
		class = "chain:read",
		description = "An ERC-20 token's name and supply, and what a holder has of it.",
		properties = { token = common.described("Its address"), holder = common.TEXT, block = common.BLOCK },
		required = { "token" },
		positional = { "token", "holder" },
		run = token,
	},
	{
		name = "logs",
		class = "chain:read",
		description = "Contract events in a range of blocks. By default the latest block only.",
		properties = common.paged({
			address = common.TEXT,
			event = common.described('Such as "Transfer(address,address,uint256)"'),
			topics = {
				type = "array",
				items = common.TEXT,
				maxItems = 4,
				description = "Those after the event's: hashes, addresses, or * for any",
			},
			from_block = common.BLOCK,
			to_block = common.BLOCK,
		}),
		positional = { "address", "event", "topics" },
		run = logs,
	},
}

return tools
