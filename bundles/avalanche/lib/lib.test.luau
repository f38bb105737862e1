--!profile avalanche

local abi = require("./abi")
local helpers = require("../fixtures/helpers")
local ids = require("./ids")
local units = require("./units")

local FUJI = { name = "fuji", prefix = "fuji" }

local function words(...)
	local digits = ""
	for _, word in { ... } do
		digits ..= if type(word) == "number" then string.format("%064x", word) else word .. string.rep("0", 64 - #word)
	end
	return digits
end

local function refused(t, part, check, ...)
	local args = table.pack(...)
	t.fails(function()
		check(table.unpack(args, 1, args.n))
	end, part)
end

return {
	["amounts keep every digit, both ways"] = function(t)
		local amounts = {
			["0"] = "0",
			["1"] = "0.000000000000000001",
			["10000000000000000000"] = "10",
			["720000000000000000000000001"] = "720000000.000000000000000001",
		}
		for wei, avax in amounts do
			t.equal({ units.decimal(wei, 18), units.parse(avax, 18) }, { avax, wei })
		end
		t.equal({ units.decimal("100", 0), units.parse("01.50", 1) }, { "100", "15" })
		t.equal(units.navax("9007199254740993"), "9007199.254740993 AVAX (9007199254740993 nAVAX)")
	end,

	["an amount is never rounded or guessed at"] = function(t)
		refused(t, "never rounded", units.parse, "0.0000000001", 9)
		for _, amount in { "", "-1", "1e18", "1,5", ".5", "0x10", "1 AVAX" } do
			refused(t, "is not an amount", units.parse, amount, 18)
		end
	end,

	["a C-Chain address gets its checksum, and a wrong one is refused"] = function(t)
		t.equal(ids.evm(string.lower(helpers.ALICE)), helpers.ALICE)
		refused(t, "checksum is wrong", ids.evm, (string.gsub(helpers.ALICE, "F", "f", 1)))
		refused(t, "40 hexadecimal digits", ids.evm, string.sub(helpers.ALICE, 1, -2))
	end,

	["any one mistyped character of an address or id is found"] = function(t)
		local checks = {
			[helpers.P_ADDRESS] = function(given)
				return ids.native(given, FUJI)
			end,
			[helpers.ID] = function(given)
				return ids.cb58(given, "an id")
			end,
			[helpers.NODE] = ids.node,
		}
		for right, check in checks do
			t.equal(check(right), right)
			for at = 1, #right do
				local other = if string.sub(right, at, at) == "q" then "p" else "q"
				refused(t, "invalid:", check, string.sub(right, 1, at - 1) .. other .. string.sub(right, at + 1))
			end
		end
		t.equal(ids.cb58(ids.PRIMARY, "an id"), ids.PRIMARY)
	end,

	["an address of another network or chain is refused"] = function(t)
		refused(t, "those start with P-avax1", ids.native, helpers.P_ADDRESS, { name = "mainnet", prefix = "avax" })
		refused(t, "an address of the X-Chain", ids.native, helpers.P_ADDRESS, FUJI, "X")
	end,

	["calls are encoded as in the examples of Solidity's ABI specification"] = function(t)
		t.equal(abi.call("baz(uint32 x, bool y)", { 69, true }), `0xcdcd77c0{words(69, 1)}`)
		local encoded = words(0x60, 1, 0xa0, 4, "64617665", 3, 1, 2, 3)
		t.equal(abi.call("sam(bytes,bool,uint[])", { "0x64617665", "true", "[1, 2, 3]" }), `0xa5643bf2{encoded}`)
		t.equal(abi.decode("string,bool,uint256[]", `0x{encoded}`), { "dave", true, { "1", "2", "3" } })
	end,

	["integers are held to their width and sign"] = function(t)
		t.equal(abi.decode("int8", `0x{string.sub(abi.call("f(int8)", { "-128" }), 11)}`), { "-128" })
		refused(t, "does not fit int8", abi.call, "f(int8)", { "128" })
		refused(t, "does not fit uint256", abi.call, "f(uint256)", { "-1" })
		refused(t, "does not fit uint256", abi.call, "f(uint256)", { 1e18 })
		refused(t, "takes 1 arguments", abi.call, "f(uint256)", {})
		refused(t, "is not supported", abi.call, "f((uint8,uint8))", { 1 })
	end,

	["an answer that claims more than it holds is refused"] = function(t)
		refused(t, "does not have the types", abi.decode, "uint256[]", `0x{words(0x20, string.rep("f", 64))}`)
		refused(t, "does not have the types", abi.decode, "string", `0x{words(0x4000)}`)
	end,

	["a number that is too large for the type asked for is refused"] = function(t)
		refused(t, "does not have the types", abi.decode, "uint8", `0x{words(256)}`)
		refused(t, "does not have the types", abi.decode, "int8", `0x{words(128)}`)
	end,

	["a negative amount has its sign in front"] = function(t)
		t.equal(units.decimal("-512", 6), "-0.000512")
	end,
}
