--!strict
-- Building, simulating and sending transactions, and raw RPC. Nothing here signs: Wrench has no keys.

local abi = require("../lib/abi")
local bigint = require("@wrench/bigint")
local ids = require("../lib/ids")
local json = require("@wrench/json")
local methods = require("../policy/methods")
local shapes = require("./shapes")
local units = require("../lib/units")

local RAW_NOTE = "raw amounts: wei on the C-Chain (10^18 to the AVAX), nAVAX on the others (10^9)"

local function draft_properties(more: { [string]: any }): { [string]: any }
	more.from, more.to = shapes.TEXT, shapes.described("Leave out to make a contract")
	more.amount = shapes.described('AVAX, such as "1.5"')
	return shapes.calling(more)
end

local function draft(args: any): any
	local request = {
		from = ids.evm(args.from),
		to = args.to and ids.evm(args.to),
		value = units.quantity(units.parse(args.amount or "0", 18)),
		data = shapes.call_data(args),
	}
	if not request.to and not args.data then
		error("invalid: give `to`; or, to make a contract, its code as `data`", 0)
	end
	return request
end

local function build(node: any, args: any): any
	local request, network = draft(args), node.network
	local chain_id = bigint.format(node.need("eth_chainId"))
	if network.chain_id and chain_id ~= tostring(network.chain_id) then
		error(`conflict: the node has chain id {chain_id}, and {network.name} has {network.chain_id}; check its URL`, 0)
	end
	local gas, tip = node.need("eth_estimateGas", { request }), node.need("eth_maxPriorityFeePerGas")
	local base = node.need("eth_getBlockByNumber", { "latest" :: any, false }).baseFeePerGas
	-- Twice the base fee leaves room for it to rise; what is not needed is not paid.
	local price = bigint.add(bigint.mul(base or node.need("eth_gasPrice"), 2), tip)
	request.nonce = node.need("eth_getTransactionCount", { request.from, "pending" })
	request.type, request.chainId, request.gas = "0x2", units.quantity(chain_id), gas
	request.maxFeePerGas, request.maxPriorityFeePerGas = units.quantity(price), tip
	return {
		transaction = request,
		value = node.coins(request.value),
		fee_at_most = node.coins(bigint.mul(gas, price)),
		note = "unsigned, and not sent; sign it in your own wallet",
	}
end

local function simulate(node: any, args: any): any
	local request = draft(args)
	local answer, why = node.try("eth_call", { request, "latest" })
	if why then
		-- Any other failure says nothing about the transaction.
		local reason = string.match(why, "the node says (.*)$") or ""
		local folded = string.lower(reason)
		if not (string.find(folded, "revert") or string.find(folded, "funds") or string.find(folded, "gas")) then
			error(why, 0)
		end
		return { succeeds = false, reason = reason, source = string.match(why, "^failed: (.-): the node says") }
	end
	local gas = node.need("eth_estimateGas", { request })
	return {
		succeeds = true,
		data = answer,
		values = args.returns and abi.decode(args.returns, answer),
		gas = units.count(gas),
		fee_about = node.coins(bigint.mul(gas, node.need("eth_gasPrice"))),
	}
end

--- A request that got no answer may still have arrived.
local function act(node: any, method: string, params: any): any
	local answered, result = pcall(node.ask, method, params)
	if answered then
		return result
	end
	local is_unsure = string.find(tostring(result), "^failed:") and not string.find(tostring(result), "the node says")
	error(`{result}{if is_unsure then ". It may have arrived: check before you send it again" else ""}`, 0)
end

local function send(node: any, args: any): any
	local result = act(node, methods.issue(args.chain, args.raw))
	return { id = if type(result) == "table" then result.txID else result, note = "sent; that does not mean accepted" }
end

--- Pages the result, or the longest list directly in it, if that takes more than one page.
local function paged(result: any, args: any): any
	local holder, key = { result = result }, "result"
	local outer = holder
	if type(result) == "table" and #result == 0 then
		for name, value in result :: { [string]: any } do
			if type(value) == "table" and #value > #holder[key] then
				holder, key = result, name
			end
		end
	end
	local page = type(holder[key]) == "table" and #holder[key] > 0 and shapes.page(holder[key], args)
	if not page or #page.items == page.total then
		return outer
	end
	holder[key], page.items, page.of = page.items, nil, key
	return { result = outer.result, page = page }
end

local function rpc(node: any, args: any): any
	local is_act = methods.acts(methods.class(args.method))
	local result = if is_act then act(node, args.method, args.params) else node.ask(args.method, args.params)
	local facts = paged(if result == nil then json.null else result, args)
	if args.method == "eth_sendTransaction" or args.method == "eth_sendRawTransaction" then
		facts.id = result
	elseif not is_act and methods.class(args.method) ~= "infra:read" then
		facts.note = RAW_NOTE
	end
	return facts
end

local tools: { any } = {
	{
		name = "build",
		class = "tx:build",
		description = "Build an unsigned C-Chain transaction, with nonce, gas and fees.",
		properties = draft_properties({}),
		required = { "from" },
		words = { "from", "to", "amount" },
		run = build,
	},
	{
		name = "simulate",
		class = "tx:build",
		description = "Try a C-Chain transaction without sending it.",
		properties = draft_properties({ returns = shapes.described("Types to decode") }),
		required = { "from" },
		words = { "from", "to", "amount" },
		run = simulate,
	},
	{
		name = "send",
		class = "chain:write",
		description = "Send a transaction that was signed elsewhere. Never on mainnet.",
		properties = { raw = shapes.described("0x and its bytes"), chain = shapes.CHAIN },
		required = { "raw" },
		words = { "raw" },
		run = send,
	},
	{
		name = "rpc",
		description = "Call one JSON-RPC method. For what the other tools lack: eth_*, platform.*, avm.*, avax.*, info.*.",
		properties = shapes.paged({
			method = shapes.TEXT,
			params = { type = { "array", "object" }, items = {}, description = "An array for eth_*, else an object" },
		}),
		required = { "method" },
		words = { "method", "params" },
		run = rpc,
	},
}

return tools
