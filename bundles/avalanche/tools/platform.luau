--!strict
-- Validators, staking, L1s, X-Chain assets, and what passes between chains.

local common = require("./common")
local ids = require("../lib/ids")
local node_client = require("./node_client")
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
		start = common.time(found.startTime),
		["end"] = common.time(found.endTime),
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

local function validators(node: node_client.Client, args: any): any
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
	local page = common.page(list, args, function(found: any)
		return validator(found, subnet == ids.PRIMARY)
	end)
	return { subnet = subnet, validators = page }
end

local function staking(node: node_client.Client, args: any): any
	local address = args.address and ids.native(args.address, node.network, "P")
	local least = node.need("platform.getMinStake")
	local total = node.need("platform.getTotalStake", { subnetID = ids.PRIMARY })
	return {
		address = address,
		staked = address and units.navax(node.need("platform.getStake", { addresses = { address } }).staked),
		least_to_validate = units.navax(least.minValidatorStake),
		least_to_delegate = units.navax(least.minDelegatorStake),
		total_stake = units.navax(total.weight or total.stake),
		supply_at_most = units.navax(node.need("platform.getCurrentSupply").supply),
	}
end

local function l1s(node: node_client.Client, args: any): any
	local wanted = text.fold(args.name or "")
	local chains: { any } = {}
	for _, chain in node.need("platform.getBlockchains").blockchains or {} do
		if string.find(text.fold(chain.name or ""), wanted, 1, true) then
			table.insert(
				chains,
				{ name = common.name(chain.name), id = chain.id, subnet = chain.subnetID, vm = chain.vmID }
			)
		end
	end
	table.sort(chains, function(a: any, b: any): boolean
		return a.id < b.id
	end)
	return { blockchains = common.page(chains, args) }
end

local function l1(node: node_client.Client, args: any): any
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
		blockchains = common.page(node.need("platform.validates", params).blockchainIDs, args),
	}
end

local function asset(node: node_client.Client, args: any): any
	local id = if args.asset == "AVAX" then args.asset else ids.cb58(args.asset :: string, "AVAX or an asset id")
	local holder = args.holder and ids.native(args.holder, node.network, "X")
	local found = node.need("avm.getAssetDescription", { assetID = id })
	local symbol = common.name(found.symbol) :: string
	local decimals = tonumber(found.denomination) :: number
	local held = holder and node.need("avm.getBalance", { address = holder, assetID = id }).balance
	return {
		id = found.assetID,
		name = common.name(found.name),
		symbol = symbol,
		decimals = decimals,
		holder = holder,
		balance = units.show(held, decimals, symbol, "base units"),
	}
end

local function message(node: node_client.Client, args: any): any
	local id = ids.cb58(args.id, "the id of a message or transaction")
	if args.kind ~= "atomic" then
		return { id = id, unsigned_message = node.need("warp_getMessage", { id }, `Warp message {id}`) }
	end
	local found = node.need("avax.getAtomicTxStatus", { txID = id })
	return { id = id, status = found.status, block = units.count(found.blockHeight) }
end

local tools: { common.ToolSpec } = {
	{
		name = "validators",
		class = "chain:read",
		description = "Current validators, largest first. Of the Primary Network, unless a subnet is given.",
		properties = common.paged({
			node = common.described("Only this NodeID-…"),
			subnet = common.TEXT,
			validation_id = common.described("Only this L1 validator"),
		}),
		positional = { "node" },
		run = validators,
	},
	{
		name = "staking",
		class = "chain:read",
		description = "Least and total stake, the supply, and what a P-Chain address has staked.",
		properties = { address = common.TEXT },
		positional = { "address" },
		run = staking,
	},
	{
		name = "l1s",
		class = "chain:read",
		description = "The blockchains of all L1s and subnets.",
		properties = common.paged({ name = common.described("Only those with this in their name") }),
		positional = { "name" },
		run = l1s,
	},
	{
		name = "l1",
		class = "chain:read",
		description = "Who controls an L1 or subnet, and its blockchains.",
		properties = common.paged({ subnet = common.TEXT }),
		required = { "subnet" },
		positional = { "subnet" },
		run = l1,
	},
	{
		name = "asset",
		class = "chain:read",
		description = "An X-Chain asset, and what a holder has of it.",
		properties = { asset = common.described("Its id, or AVAX"), holder = common.TEXT },
		required = { "asset" },
		positional = { "asset", "holder" },
		run = asset,
	},
	{
		name = "message",
		class = "chain:read",
		description = "A Warp message sent from the C-Chain, or the status of an atomic import or export.",
		properties = { id = common.TEXT, kind = { type = "string", enum = { "warp", "atomic" } } },
		required = { "id" },
		positional = { "id" },
		run = message,
	},
}

return tools
