--!strict
-- Building, simulating and sending transactions, and raw RPC. Nothing here signs: Wrench has no keys.

local abi = require("../lib/abi")
local bigint = require("@wrench/bigint")
local common = require("./common")
local ids = require("../lib/ids")
local json = require("@wrench/json")
local methods = require("../policy/methods")
local node_client = require("./node_client")
local units = require("../lib/units")

local RAW_NOTE = "raw amounts: wei on the C-Chain (10^18 to the AVAX), nAVAX on the others (10^9)"

local function draft_properties(more: { [string]: any }): { [string]: any }
	more.from = common.TEXT
	more.to = common.described("Leave out to make a contract")
	more.amount = common.described('AVAX, such as "1.5"')
	return common.calling(more)
end

local function draft(args: any): any
	local request = {
		from = ids.evm(args.from),
		to = args.to and ids.evm(args.to),
		value = units.quantity(units.parse(args.amount or "0", 18)),
		data = common.call_data(args),
	}
	if not request.to and not args.data then
		error("invalid: give `to`; or, to make a contract, its code as `data`", 0)
	end
	return request
end

local function build(node: node_client.Client, args: any): any
	local request = draft(args)
	local network = node.network
	local chain_id = bigint.format(node.need("eth_chainId"))
	if network.chain_id and chain_id ~= tostring(network.chain_id) then
		error(`conflict: the node has chain id {chain_id}, and {network.name} has {network.chain_id}; check its URL`, 0)
	end
	local gas = node.need("eth_estimateGas", { request })
	local tip = node.need("eth_maxPriorityFeePerGas")
	local base = node.need("eth_getBlockByNumber", { "latest" :: any, false }).baseFeePerGas
	-- Twice the base fee leaves room for it to rise; what is not needed is not paid.
	local price = bigint.add(bigint.mul(base or node.need("eth_gasPrice"), 2), tip)
	request.nonce = node.need("eth_getTransactionCount", { request.from, "pending" })
	request.type = "0x2"
	request.chainId = units.quantity(chain_id)
	request.gas = gas
	request.maxFeePerGas = units.quantity(price)
	request.maxPriorityFeePerGas = tip
	return {
		transaction = request,
		value = node.coins(request.value),
		fee_at_most = node.coins(bigint.mul(gas, price)),
		note = "unsigned, and not sent; sign it in your own wallet",
	}
end

--- JSON-RPC has no error code that says so, only the node's own words.
local function blames_transaction(refusal: string): boolean
	local words = string.lower(refusal)
	return (string.find(words, "revert") or string.find(words, "funds") or string.find(words, "gas")) ~= nil
end

local function simulate(node: node_client.Client, args: any): any
	local request = draft(args)
	local answer = node.send("eth_call", { request, "latest" })
	if answer.refusal and blames_transaction(answer.refusal) then
		return { succeeds = false, reason = answer.refusal, source = answer.source }
	elseif answer.result == nil then
		error(answer.error or `failed: the node gave no result ({node.source()})`, 0)
	end
	local gas = node.need("eth_estimateGas", { request })
	return {
		succeeds = true,
		data = answer.result,
		values = args.returns and abi.decode(args.returns, answer.result),
		gas = units.count(gas),
		fee_about = node.coins(bigint.mul(gas, node.need("eth_gasPrice"))),
	}
end

--- A request that got no answer may still have arrived.
local function act(node: node_client.Client, method: string, params: any): any
	local answered, answer = pcall(node.send, method, params)
	if not answered then
		local problem = tostring(answer)
		local is_unsure = string.find(problem, "^failed:") ~= nil
		error(`{problem}{if is_unsure then ". It may have arrived: check before you send it again" else ""}`, 0)
	elseif answer.error then
		error(answer.error, 0)
	end
	return answer.result
end

local function send(node: node_client.Client, args: any): any
	local result = act(node, methods.issue(args.chain, args.raw))
	return { id = if type(result) == "table" then result.txID else result, note = "sent; that does not mean accepted" }
end

--- Pages the result, or the longest list directly in it, if that takes more than one page.
local function paged(result: any, args: any): any
	local holder = { result = result }
	local key = "result"
	local outer = holder
	if type(result) == "table" and #result == 0 then
		for name, value in result :: { [string]: any } do
			if type(value) == "table" and #value > #holder[key] then
				holder = result
				key = name
			end
		end
	end
	local page = type(holder[key]) == "table" and #holder[key] > 0 and common.page(holder[key], args)
	if not page or #page.items == page.total then
		return outer
	end
	holder[key] = page.items
	page.items = nil
	page.of = key
	return { result = outer.result, page = page }
end

local function rpc(node: node_client.Client, args: any): any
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

local tools: { common.ToolSpec } = {
	{
		name = "build",
		class = "tx:build",
		description = "Build an unsigned C-Chain transaction, with nonce, gas and fees.",
		properties = draft_properties({}),
		required = { "from" },
		positional = { "from", "to", "amount" },
		run = build,
	},
	{
		name = "simulate",
		class = "tx:build",
		description = "Try a C-Chain transaction without sending it.",
		properties = draft_properties({ returns = common.described("Types to decode") }),
		required = { "from" },
		positional = { "from", "to", "amount" },
		run = simulate,
	},
	{
		name = "send",
		class = "chain:write",
		description = "Send a transaction that was signed elsewhere. Never on mainnet.",
		properties = { raw = common.described("0x and its bytes"), chain = common.CHAIN },
		required = { "raw" },
		positional = { "raw" },
		run = send,
	},
	{
		name = "rpc",
		description = "Call one JSON-RPC method. For what the other tools lack: eth_*, platform.*, avm.*, avax.*, info.*.",
		properties = common.paged({
			method = common.TEXT,
			params = { type = { "array", "object" }, items = {}, description = "An array for eth_*, else an object" },
		}),
		required = { "method" },
		positional = { "method", "params" },
		run = rpc,
	},
}

return tools
