--!strict
-- Validators, staking, L1s, X-Chain assets, and what passes between chains.

local ids = require("../lib/ids")
local shapes = require("./shapes")
local text = require("@wrench/text")
local units = require("../lib/units")

local function percent(value: string?): string?
	return value and `{value}%`
end

--- Only on the Primary Network is a weight an amount of AVAX.
local function validator(found: any, is_primary: boolean): any
	return {
		node = found.nodeID,
		stake = if is_primary then units.navax(found.weight) else nil,
		weight = if is_primary then nil else units.count(found.weight),
		start = shapes.time(found.startTime),
		["end"] = shapes.time(found.endTime),
		connected = found.connected,
		uptime = percent(found.uptime),
		delegation_fee = percent(found.delegationFee),
		delegators = units.count(found.delegatorCount),
		delegated = if is_primary then units.navax(found.delegatorWeight) else nil,
		potential_reward = if is_primary then units.navax(found.potentialReward) else nil,
		validation_id = found.validationID,
		balance = units.navax(found.balance),
	}
end

local function validators(node: any, args: any): any
	if args.validation_id then
		local id = ids.cb58(args.validation_id, "a validation id")
		local found = node.need("platform.getL1Validator", { validationID = id })
		return { subnet = found.subnetID, validator = validator(found, false) }
	end
	local subnet = ids.cb58(args.subnet or ids.PRIMARY, "a subnet id")
	local params = { subnetID = subnet, nodeIDs = args.node and { ids.node(args.node) } }
	local list = node.need("platform.getCurrentValidators", params).validators or {}
	-- The node's order may change between pages. Weights are digits, so the longer is the larger.
	table.sort(list, function(a: any, b: any): boolean
		local first, second = tostring(a.weight), tostring(b.weight)
		if first == second then
			return tostring(a.nodeID) < tostring(b.nodeID)
		end
		return if #first == #second then first > second else #first > #second
	end)
	local page = shapes.page(list, args, function(found: any)
		return validator(found, subnet == ids.PRIMARY)
	end)
	return { subnet = subnet, validators = page }
end

local function staking(node: any, args: any): any
	local address = args.address and ids.native(args.address, node.network, "P")
	local least, total =
		node.need("platform.getMinStake"), node.need("platform.getTotalStake", { subnetID = ids.PRIMARY })
	return {
		address = address,
		staked = address and units.navax(node.need("platform.getStake", { addresses = { address } }).staked),
		least_to_validate = units.navax(least.minValidatorStake),
		least_to_delegate = units.navax(least.minDelegatorStake),
		total_stake = units.navax(total.weight or total.stake),
		supply_at_most = units.navax(node.need("platform.getCurrentSupply").supply),
	}
end

local function l1s(node: any, args: any): any
	local wanted, chains = text.fold(args.name or ""), {}
	for _, chain in node.need("platform.getBlockchains").blockchains or {} do
		if string.find(text.fold(chain.name or ""), wanted, 1, true) then
			table.insert(
				chains,
				{ name = shapes.name(chain.name), id = chain.id, subnet = chain.subnetID, vm = chain.vmID }
			)
		end
	end
	table.sort(chains, function(a: any, b: any): boolean
		return a.id < b.id
	end)
	return { blockchains = shapes.page(chains, args) }
end

local function l1(node: any, args: any): any
	local params = { subnetID = ids.cb58(args.subnet, "a subnet id") }
	local found = node.need("platform.getSubnet", params)
	local is_converted = found.conversionID ~= nil and found.conversionID ~= ids.PRIMARY
	return {
		id = params.subnetID,
		converted_to_l1 = is_converted,
		permissioned = found.isPermissioned,
		control_keys = found.controlKeys,
		threshold = found.threshold,
		manager_chain = if is_converted then found.managerChainID else nil,
		manager_address = if is_converted then found.managerAddress else nil,
		blockchains = shapes.page(node.need("platform.validates", params).blockchainIDs, args),
	}
end

local function asset(node: any, args: any): any
	local id = if args.asset == "AVAX" then args.asset else ids.cb58(args.asset, "AVAX or an asset id")
	local holder = args.holder and ids.native(args.holder, node.network, "X")
	local found = node.need("avm.getAssetDescription", { assetID = id })
	local symbol, decimals = shapes.name(found.symbol), tonumber(found.denomination)
	local held = holder and node.need("avm.getBalance", { address = holder, assetID = id }).balance
	return {
		id = found.assetID,
		name = shapes.name(found.name),
		symbol = symbol,
		decimals = decimals,
		holder = holder,
		balance = units.show(held, decimals, symbol, "base units"),
	}
end

local function message(node: any, args: any): any
	local id = ids.cb58(args.id, "the id of a message or transaction")
	if args.kind ~= "atomic" then
		return { id = id, unsigned_message = node.need("warp_getMessage", { id }, `Warp message {id}`) }
	end
	local found = node.need("avax.getAtomicTxStatus", { txID = id })
	return { id = id, status = found.status, block = units.count(found.blockHeight) }
end

local tools: { any } = {
	{
		name = "validators",
		class = "chain:read",
		description = "Current validators, largest first. Of the Primary Network, unless a subnet is given.",
		properties = shapes.paged({
			node = shapes.described("Only this NodeID-…"),
			subnet = shapes.TEXT,
			validation_id = shapes.described("Only this L1 validator"),
		}),
		words = { "node" },
		run = validators,
	},
	{
		name = "staking",
		class = "chain:read",
		description = "Least and total stake, the supply, and what a P-Chain address has staked.",
		properties = { address = shapes.TEXT },
		words = { "address" },
		run = staking,
	},
	{
		name = "l1s",
		class = "chain:read",
		description = "The blockchains of all L1s and subnets.",
		properties = shapes.paged({ name = shapes.described("Only those with this in their name") }),
		words = { "name" },
		run = l1s,
	},
	{
		name = "l1",
		class = "chain:read",
		description = "Who controls an L1 or subnet, and its blockchains.",
		properties = shapes.paged({ subnet = shapes.TEXT }),
		required = { "subnet" },
		words = { "subnet" },
		run = l1,
	},
	{
		name = "asset",
		class = "chain:read",
		description = "An X-Chain asset, and what a holder has of it.",
		properties = { asset = shapes.described("Its id, or AVAX"), holder = shapes.TEXT },
		required = { "asset" },
		words = { "asset", "holder" },
		run = asset,
	},
	{
		name = "message",
		class = "chain:read",
		description = "A Warp message sent from the C-Chain, or the status of an atomic import or export.",
		properties = { id = shapes.TEXT, kind = { type = "string", enum = { "warp", "atomic" } } },
		required = { "id" },
		words = { "id" },
		run = message,
	},
}

return tools
