--!profile avalanche
-- The answers follow avalanchego's service documents; no real node gave them.

local helpers = require("../fixtures/helpers")
local ids = require("../lib/ids")

local function last(node)
	return node.heard[#node.heard]
end

return {
	["a P-Chain balance is exact, has units and names its source"] = function(t)
		local held = { balance = "9007199254740993", unlocked = "1", lockedStakeable = "0", lockedNotStakeable = "0" }
		local node = helpers.node(t, { ["platform.getBalance"] = held })
		local facts = helpers.facts(t, "balance", { address = helpers.P_ADDRESS })
		t.equal(facts.balance, "9007199.254740993 AVAX (9007199254740993 nAVAX)")
		t.equal(facts.unlocked, "0.000000001 AVAX (1 nAVAX)")
		t.equal(facts.source, `platform.getBalance on fuji, from {node.origin}`)
		t.equal({ last(node).path, last(node).params }, { "/ext/bc/P", { addresses = { helpers.P_ADDRESS } } })
	end,

	["X-Chain balances use each asset's own denomination"] = function(t)
		local node = helpers.node(t, {
			["avm.getAllBalances"] = {
				balances = { { asset = "AVAX", balance = "1500000000" }, { asset = helpers.ID, balance = "1234" } },
			},
			["avm.getAssetDescription"] = {
				assetID = helpers.ID,
				name = "Gold\27[2J",
				symbol = "GLD",
				denomination = "2",
			},
			["avm.getBalance"] = { balance = "5" },
		})
		local items = helpers.facts(t, "balance", { address = helpers.X_ADDRESS }).balances.items
		t.equal(
			{ items[1].balance, items[2].balance },
			{ "1.5 AVAX (1500000000 nAVAX)", "12.34 GLD (1234 base units)" }
		)
		local asset = helpers.facts(t, "asset", { asset = helpers.ID, holder = helpers.X_ADDRESS })
		t.equal({ asset.name, asset.balance, last(node).path }, { "Gold", "0.05 GLD (5 base units)", "/ext/bc/X" })
	end,

	["validators come largest first, in pages that neither skip nor repeat"] = function(t)
		local node = helpers.node(t)
		node.answers["platform.getCurrentValidators"] = function()
			local list = {}
			for index = 1, 450 do
				local validator = { nodeID = `NodeID-{index}`, weight = `{index // 2}000000000`, uptime = "99.5000" }
				table.insert(list, math.random(#list + 1), validator)
			end
			return { validators = list }
		end
		local first = helpers.facts(t, "validators").validators
		t.equal({ first.total, #first.items, first.next_offset }, { 450, 20, 20 })
		t.equal(first.items[1], { node = "NodeID-450", stake = "225 AVAX (225000000000 nAVAX)", uptime = "99.5000%" })
		local seen, count, offset = {}, 0, 0
		while offset do
			local page = helpers.facts(t, "validators", { offset = offset, limit = 200 }).validators
			for _, validator in page.items do
				t.equal(seen[validator.node], nil)
				seen[validator.node], count = true, count + 1
			end
			offset = page.next_offset
		end
		t.equal(count, 450)
	end,

	["an L1 validator's weight is not called AVAX"] = function(t)
		local validator = { nodeID = helpers.NODE, weight = "20", balance = "100000000", startTime = "1700000000" }
		local node = helpers.node(t, {
			["platform.getCurrentValidators"] = { validators = { validator } },
			["platform.getL1Validator"] = validator,
		})
		local shown = {
			node = helpers.NODE,
			weight = "20",
			balance = "0.1 AVAX (100000000 nAVAX)",
			start = "2023-11-14T22:13:20Z",
		}
		t.equal(
			helpers.facts(t, "validators", { subnet = helpers.ID, node = helpers.NODE }).validators.items,
			{ shown }
		)
		t.equal(last(node).params, { subnetID = helpers.ID, nodeIDs = { helpers.NODE } })
		t.equal(helpers.facts(t, "validators", { validation_id = helpers.ID }).validator, shown)
	end,

	["staking gives the limits, the totals and an address's stake"] = function(t)
		helpers.node(t, {
			["platform.getMinStake"] = { minValidatorStake = "2000000000000", minDelegatorStake = "25000000000" },
			["platform.getTotalStake"] = { stake = "250000000000000001", weight = "250000000000000001" },
			["platform.getCurrentSupply"] = { supply = "460000000000000000" },
			["platform.getStake"] = { staked = "0" },
		})
		local facts = helpers.facts(t, "staking", { address = helpers.P_ADDRESS })
		t.equal({ facts.least_to_delegate, facts.staked }, { "25 AVAX (25000000000 nAVAX)", "0 AVAX (0 nAVAX)" })
		t.contains(facts.total_stake, "250000000.000000001 AVAX")
		t.equal(helpers.facts(t, "staking", { address = "" }).staked, nil)
	end,

	["L1s are found by name, and one that was converted shows its manager"] = function(t)
		local subnet =
			{ isPermissioned = false, conversionID = helpers.ID, managerChainID = "b", managerAddress = "0x01" }
		helpers.node(t, {
			["platform.getBlockchains"] = {
				blockchains = { { id = "a", name = "Echo", subnetID = helpers.ID }, { id = "b", name = "Dispatch" } },
			},
			["platform.getSubnet"] = subnet,
			["platform.validates"] = { blockchainIDs = { "a" } },
		})
		t.equal(
			helpers.facts(t, "l1s", { name = "ECH" }).blockchains.items,
			{ { id = "a", name = "Echo", subnet = helpers.ID } }
		)
		local facts = helpers.facts(t, "l1", { subnet = helpers.ID })
		t.equal({ facts.converted_to_l1, facts.manager_address, facts.blockchains.items }, { true, "0x01", { "a" } })
		subnet.conversionID = ids.PRIMARY
		t.equal(helpers.facts(t, "l1", { subnet = helpers.ID }).manager_address, nil)
	end,

	["blocks and transactions are read from the chain that is named"] = function(t)
		local node = helpers.node(t, {
			["platform.getHeight"] = { height = "77" },
			["platform.getBlockByHeight"] = { block = { height = 77 } },
			["avm.getBlock"] = { block = { height = 3 } },
			["platform.getTxStatus"] = { status = "Dropped", reason = "no funds" },
			["avm.getTxStatus"] = { status = "Accepted" },
			["avm.getTx"] = { tx = { id = helpers.ID } },
		})
		local block = helpers.facts(t, "block", { chain = "P" })
		t.equal({ block.number, last(node).params }, { "77", { height = "77", encoding = "json" } })
		t.contains(block.note, "nAVAX")
		t.equal(helpers.facts(t, "block", { chain = "X", block = helpers.ID }).block.height, 3)
		t.equal(helpers.facts(t, "transaction", { chain = "P", id = helpers.ID }).reason, "no funds")
		t.equal(helpers.facts(t, "transaction", { chain = "X", id = helpers.ID }).transaction.id, helpers.ID)
		helpers.refused(t, "transaction", { id = helpers.ID }, "name the chain")
	end,

	["fees are given for each chain, without what a node does not offer"] = function(t)
		helpers.node(t, {
			eth_gasPrice = "0x5d21dba00",
			["platform.getFeeState"] = { price = 1 },
			["avm.getTxFee"] = { txFee = "1000000", createAssetTxFee = "10000000" },
		})
		t.equal(helpers.facts(t, "fees").plain_transfer, "0.000525 AVAX (525000000000000 wei)")
		t.equal(helpers.facts(t, "fees", { chain = "P" }).price_per_gas, "0.000000001 AVAX (1 nAVAX)")
		t.equal(helpers.facts(t, "fees", { chain = "X" }).transaction, "0.001 AVAX (1000000 nAVAX)")
	end,

	["Warp messages and atomic transactions are asked for at their own endpoints"] = function(t)
		local node = helpers.node(t, {
			warp_getMessage = "0x0000",
			["avax.getAtomicTxStatus"] = { status = "Accepted", blockHeight = "9" },
		})
		t.equal(helpers.facts(t, "message", { id = helpers.ID }).unsigned_message, "0x0000")
		t.equal(helpers.facts(t, "message", { id = helpers.ID, kind = "atomic" }).block, "9")
		t.equal({ node.heard[1].path, node.heard[2].path }, { "/ext/bc/C/rpc", "/ext/bc/C/avax" })
	end,

	["an approved P-Chain transaction is issued, and its id entered"] = function(t)
		local node, raw =
			helpers.node(t, { ["platform.issueTx"] = { txID = helpers.ID } }), helpers.native_transaction(5)
		t.answer("once")
		t.equal(helpers.facts(t, "send", { chain = "P", raw = raw }).id, helpers.ID)
		t.equal(last(node).params, { tx = raw, encoding = "hex" })
		t.equal(helpers.entries(t)[1].labels.transaction, helpers.ID)
	end,

	["a node's report has its version, its chains and its failing checks"] = function(t)
		helpers.node(t, {
			eth_blockNumber = "0x10",
			["info.getNodeVersion"] = { version = "avalanchego/1.14.2" },
			["info.isBootstrapped"] = function(params)
				return { isBootstrapped = params.chain ~= "X" }
			end,
			["info.peers"] = { peers = { { nodeID = "NodeID-b" }, { nodeID = "NodeID-a" } } },
			GET = { status = 503, body = '{"healthy":false,"checks":{"C":{},"network":{"error":"no peers"}}}' },
		})
		local facts = helpers.facts(t, "node")
		t.equal({ facts.version, facts.c_chain_height, facts.healthy }, { "avalanchego/1.14.2", "16", false })
		t.equal({ facts.bootstrapped, facts.failing }, { { C = true, P = true, X = false }, { network = "no peers" } })
		t.equal(helpers.facts(t, "peers", { limit = 1 }).peers.items, { { node = "NodeID-a" } })
	end,

	["a node with no health check is not called unhealthy, and one of another network is named"] = function(t)
		helpers.node(t, { eth_chainId = "0xa86a", GET = { status = 404, body = "404 page not found" } })
		local facts = helpers.facts(t, "node")
		t.equal(facts.healthy, nil)
		t.contains(facts.unavailable.healthy, "HTTP 404")
		t.contains(facts.warning, "this node is not fuji")
	end,

	["a wrong address or id is refused before a node is asked"] = function(t)
		local node = helpers.node(t)
		helpers.refused(
			t,
			"balance",
			{ address = helpers.P_ADDRESS, network = "mainnet" },
			"is not an address on mainnet"
		)
		helpers.refused(t, "balance", { address = "0x1234" }, "is not a C-Chain address")
		helpers.refused(t, "balance", { address = "alice" }, "is not an address")
		helpers.refused(t, "staking", { address = helpers.X_ADDRESS }, "P-Chain")
		helpers.refused(t, "validators", { node = helpers.ID }, "is not a node id")
		helpers.refused(t, "l1", { subnet = `{helpers.ID}1` }, "is not a subnet id")
		helpers.refused(t, "block", { block = -1 }, "is not a block")
		t.equal(node.heard, {})
	end,
}
