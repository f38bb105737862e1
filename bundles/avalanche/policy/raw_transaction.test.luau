--!profile avalanche

local helpers = require("../fixtures/helpers")
local raw_transaction = require("./raw_transaction")

--- The example of EIP-155, around its `v`.
local BEFORE_V = "0xf86c098504a817c800825208943535353535353535353535353535353535353535880de0b6b3a764000080"
local AFTER_V = "a028ef61340bd939bc2195fe537567866003e1a15d3c71ff63e1590620aa636276"
	.. "a067cbe9d8997f761aecb703304b3800ccf555c9f3dc64214b297fb1966a3b6d83"

local function refused(t, read, given, part)
	t.fails(function()
		read(given)
	end, part)
end

return {
	["the chain id, receiver and value are read from legacy and typed transactions"] = function(t)
		local value = "1000000000000000000"
		local legacy = { chain_id = "1", to = `0x{string.rep("35", 20)}`, value = value, data_bytes = 0 }
		t.equal(raw_transaction.evm(`{BEFORE_V}25{AFTER_V}`), legacy)
		t.equal(
			raw_transaction.evm(helpers.evm_transaction(43113)),
			{ chain_id = "43113", to = helpers.BOB, value = value, data_bytes = 0 }
		)
	end,

	["a transaction that holds on every chain is refused"] = function(t)
		refused(t, raw_transaction.evm, `{BEFORE_V}1b{AFTER_V}`, "names no chain id")
		refused(t, raw_transaction.evm, `0x04{string.sub(helpers.evm_transaction(43113), 5)}`, "not of type 0, 1 or 2")
	end,

	["a transaction that is cut short or has bytes after it is refused"] = function(t)
		for _, whole in { `{BEFORE_V}25{AFTER_V}`, helpers.evm_transaction(43113) } do
			for length = 2, #whole - 2, 2 do
				refused(t, raw_transaction.evm, string.sub(whole, 1, length), "its chain cannot be checked")
			end
			refused(t, raw_transaction.evm, `{whole}00`, "is not one signed transaction")
		end
		refused(t, raw_transaction.evm, "0xffffffffffffffffff", "ends too soon")
		refused(t, raw_transaction.evm, { "0x02" }, "is not a raw transaction")
	end,

	["a P-Chain or X-Chain transaction needs its codec and its checksum"] = function(t)
		local whole = helpers.native_transaction(12345)
		t.equal(raw_transaction.network_id(whole), "12345")
		refused(t, raw_transaction.network_id, string.sub(whole, 1, -3), "checksum")
		refused(t, raw_transaction.network_id, `0x0001{string.sub(whole, 7)}`, "codec 0")
	end,
}
