--!profile avalanche

local descriptors = require("./descriptors")
local helpers = require("../fixtures/helpers")
local json = require("@wrench/json")

local HEIGHT = { method = "platform.getHeight" }

return {
	["config replaces the URLs that it names, and nothing else"] = function(t)
		local all = descriptors.all({ mainnet = { c_rpc = "http://127.0.0.1:1/key/ext/bc/C/rpc" } })
		t.equal(all.mainnet.urls.avax_rpc, "http://127.0.0.1:1/key/ext/bc/C/avax")
		t.equal(all.mainnet.urls.p_rpc, descriptors.all({}).mainnet.urls.p_rpc)
		t.equal({ all.mainnet.write_enabled, all.fuji.write_enabled, all["local"].chain_id }, { false, true, 43112 })
	end,

	["fuji is the default, and no more of a URL is shown than its origin"] = function(t)
		local node = helpers.node(t)
		local facts = helpers.facts(t, "networks")
		t.equal({ facts.default, #facts.networks, facts.networks[1].hosts.c_rpc }, { "fuji", 4, node.origin })
		t.lacks(json.encode(facts), "/ext/")
		t.lacks(helpers.refused(t, "rpc", HEIGHT, "the method does not exist"), "/ext/")
		t.equal(descriptors.origin("http://me:secret@127.0.0.1:1/key?token=x"), "http://127.0.0.1:1")
	end,

	["a node that is down is named, without the rest of its URL"] = function(t)
		local node = helpers.node(t)
		node.stop()
		local problem = helpers.refused(t, "rpc", HEIGHT, `from {node.origin}: no answer`)
		t.contains(problem, "its URL in the row avalanche-networks")
		t.lacks(problem, "/ext/")
	end,

	["a number too large for a double keeps its digits"] = function(t)
		local body = [[{"id":1,"result":{"amount":18446744073709551615,"memo":"a\":1234567890123456789","n":[7]}}]]
		helpers.node(t, { ["platform.getHeight"] = { body = body } })
		local result = helpers.facts(t, "rpc", HEIGHT).result
		t.equal(result, { amount = "18446744073709551615", memo = 'a":1234567890123456789', n = { 7 } })
		helpers.refused(t, "rpc", { method = "platform.getBlockByHeight", params = { height = 2 ^ 60 } }, "as a string")
	end,

	["a long list in a raw result is paged, and null stays null"] = function(t)
		local list = { utxos = table.create(45, "0x00"), numFetched = "45" }
		helpers.node(t, { ["avm.getUTXOs"] = list, eth_getLogs = list.utxos, eth_getBlockByHash = json.null })
		local facts = helpers.facts(t, "rpc", { method = "avm.getUTXOs", offset = 20 })
		t.equal(
			{ #facts.result.utxos, facts.page },
			{ 20, { of = "utxos", total = 45, offset = 20, next_offset = 40 } }
		)
		t.equal(#helpers.facts(t, "rpc", { method = "eth_getLogs", offset = 40 }).result, 5)
		t.contains(t.call("avalanche_rpc", { method = "eth_getBlockByHash" }), '"result":null')
		helpers.refused(t, "block", { block = `0x{string.rep("0", 64)}` }, "not_found: fuji has no block")
	end,

	["a node's failure says which node, and never passes for a fact"] = function(t)
		local node = helpers.node(t)
		local answers = {
			["wait, and try again"] = { status = 429, body = "slow down" },
			["is not JSON"] = { body = "<html>" },
			["is not a JSON-RPC result"] = { body = '{"id":2,"result":"0x1"}' },
			["gave no result"] = { body = '{"id":1}' },
			["not what was expected"] = "12",
		}
		for part, answer in answers do
			node.answers["platform.getBalance"] = answer
			t.contains(helpers.refused(t, "balance", { address = helpers.P_ADDRESS }, part), node.origin)
		end
		node.answers.eth_getBalance = "plenty"
		helpers.refused(t, "balance", { address = helpers.BOB }, "not what was expected")
	end,

	["a send with no answer is not repeated, and may have arrived"] = function(t)
		local node = helpers.node(t, { eth_sendRawTransaction = { status = 504, body = "" } })
		t.answer("once")
		helpers.refused(t, "send", { raw = helpers.evm_transaction(43113) }, "It may have arrived")
		t.equal(helpers.methods(node), "eth_chainId eth_chainId eth_sendRawTransaction")
	end,
}
