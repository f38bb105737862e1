--!strict
-- Reading contracts: calls, ERC-20 tokens and logs.

local abi = require("../lib/abi")
local ids = require("../lib/ids")
local json = require("@wrench/json")
local shapes = require("./shapes")
local units = require("../lib/units")

local function call(node: any, args: any): any
	local data = shapes.call_data(args) or error("invalid: give a signature, or data", 0)
	local request = { to = ids.evm(args.to), from = args.from and ids.evm(args.from), data = data }
	local answer = node.need("eth_call", { request :: any, shapes.block(args.block) })
	if answer == "0x" then
		return { address = request.to, data = answer, note = "nothing was returned; there may be no contract there" }
	end
	return { address = request.to, data = answer, values = args.returns and abi.decode(args.returns, answer) }
end

local function token(node: any, args: any): any
	local address, holder = ids.evm(args.token), args.holder and ids.evm(args.holder)
	local block = shapes.block(args.block)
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
	local symbol, decimals =
		shapes.name(optional("symbol()", "string")), tonumber(optional("decimals()", "uint8") or "")
	local function amount(value: string): string?
		if decimals then
			return units.show(value, decimals, symbol or "tokens", "base units")
		end
		return `{value} base units`
	end
	return {
		address = address,
		name = shapes.name(optional("name()", "string")),
		symbol = symbol,
		decimals = decimals or "not given" :: any,
		total_supply = amount(supply),
		holder = holder,
		balance = holder and amount(get("balanceOf(address)", "uint256", holder)),
	}
end

local function logs(node: any, args: any): any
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
		fromBlock = shapes.block(args.from_block or args.to_block),
		toBlock = shapes.block(args.to_block),
	}
	return { logs = shapes.page(node.need("eth_getLogs", { filter }), args, shapes.log) }
end

local tools: { any } = {
	{
		name = "call",
		class = "chain:read",
		description = "Call a contract's function without a transaction.",
		properties = shapes.calling({
			to = shapes.TEXT,
			from = shapes.TEXT,
			returns = shapes.described('Types to decode, such as "uint256,string"'),
			block = shapes.BLOCK,
		}),
		required = { "to" },
		words = { "to", "signature", "args" },
		run = call,
	},
	{
		name = "token",
		class = "chain:read",
		description = "An ERC-20 token's name and supply, and what a holder has of it.",
		properties = { token = shapes.described("Its address"), holder = shapes.TEXT, block = shapes.BLOCK },
		required = { "token" },
		words = { "token", "holder" },
		run = token,
	},
	{
		name = "logs",
		class = "chain:read",
		description = "Contract events in a range of blocks. By default the latest block only.",
		properties = shapes.paged({
			address = shapes.TEXT,
			event = shapes.described('Such as "Transfer(address,address,uint256)"'),
			topics = {
				type = "array",
				items = shapes.TEXT,
				maxItems = 4,
				description = "Those after the event's: hashes, addresses, or * for any",
			},
			from_block = shapes.BLOCK,
			to_block = shapes.BLOCK,
		}),
		words = { "address", "event", "topics" },
		run = logs,
	},
}

return tools
