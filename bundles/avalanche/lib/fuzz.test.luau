--!profile avalanche

local abi = require("./abi")
local bigint = require("@wrench/bigint")
local encoding = require("@wrench/encoding")
local helpers = require("../fixtures/helpers")
local ids = require("./ids")
local json = require("@wrench/json")
local raw_transaction = require("../policy/raw_transaction")
local units = require("./units")

--- Raise it to try many more inputs.
local SCALE = 1
local TYPES = { "address", "bool", "uint8", "uint256", "int8", "int256", "bytes1", "bytes32", "bytes", "string" }

local function each_seed(t, rounds, check)
	for seed = 1, rounds * SCALE do
		math.randomseed(seed)
		local ok, problem = pcall(check)
		assert(ok, `with seed {seed}: {problem}`)
		-- A wait renews the CPU budget.
		t.ctx.sleep(0)
	end
end

local function pick(choices)
	return choices[math.random(#choices)]
end

local function attempt(action, ...)
	local ok, result = pcall(action, ...)
	assert(ok or string.find(result, "^invalid: ") or string.find(result, "^denied: "), result)
	return ok, result
end

--- Random bytes, with more than their share of those at the edges.
local function bytes(length)
	local made = ""
	for _ = 1, length do
		made ..= string.char(pick({ 0, 0x7f, 0x80, 0xff, math.random(0, 255), math.random(0, 255) }))
	end
	return made
end

local function hex(data)
	return `0x{encoding.hex(data)}`
end

local function mutated(data)
	local at = math.random(#data)
	return string.sub(data, 1, at - 1) .. bytes(math.random(0, 1)) .. string.sub(data, at + math.random(0, 1))
end

local function value_of(kind)
	local inner, base, size = string.match(kind, "^(.+)%[%]$"), string.match(kind, "^(%l+)(%d*)")
	if inner then
		local items = json.array()
		for index = 1, math.random(0, 2) do
			items[index] = value_of(inner)
		end
		return items
	elseif base == "int" or base == "uint" then
		return bigint.sub(hex(bytes(size // 8)), if base == "int" then bigint.pow(2, size - 1) else 0)
	elseif base == "bytes" then
		return hex(bytes(tonumber(size) or math.random(0, 40)))
	elseif base == "string" then
		return string.rep(pick({ "a", "漢", "0x" }), math.random(0, 33))
	end
	return if base == "bool" then math.random(2) == 1 else ids.evm(hex(bytes(20)))
end

local function encoded_sample()
	local kinds, values = {}, {}
	for index = 1, math.random(3) do
		kinds[index] = pick(TYPES) .. pick({ "", "", "[]", "[][]" })
		values[index] = value_of(kinds[index])
	end
	local types = table.concat(kinds, ",")
	return types, values, encoding.from_hex(string.sub(abi.call(`f({types})`, values), 11))
end

local function number_bytes(number)
	local digits = if number == "0" then "" else bigint.format(number, 16)
	return encoding.from_hex(string.rep("0", #digits % 2) .. digits)
end

local function rlp(item)
	local content, lead = item, 0x80
	if type(item) == "table" then
		content, lead = "", 0xc0
		for _, inner in item do
			content ..= rlp(inner)
		end
	elseif #item == 1 and string.byte(item) < 0x80 then
		return item
	end
	local length = number_bytes(#content)
	return (if #content <= 55 then string.char(lead + #content) else string.char(lead + 55 + #length) .. length)
		.. content
end

--- A transaction of type 0, 1 or 2, and what the gate should read from it.
local function transaction()
	local chain, value = bigint.add(hex(bytes(math.random(8))), 1), bigint.format(hex(bytes(math.random(32))))
	local to, data = pick({ "", bytes(20) }), bytes(pick({ 0, 1, 55, 56, 256 }))
	local id, amount, r = number_bytes(chain), number_bytes(value), bytes(32)
	local v = number_bytes(bigint.add(bigint.mul(chain, 2), math.random(35, 36)))
	local signed = pick({
		rlp({ "", "\1", "\1", to, amount, data, v, r, r }),
		"\1" .. rlp({ id, "", "\1", "\1", to, amount, data, { { bytes(20), { r } } }, "", r, r }),
		"\2" .. rlp({ id, "", "\1", "\1", "\1", to, amount, data, {}, "\1", r, r }),
	})
	return signed,
		{ chain_id = chain, to = if to == "" then nil else ids.evm(hex(to)), value = value, data_bytes = #data }
end

return {
	["any values come back from their ABI encoding"] = function(t)
		each_seed(t, 150, function()
			local types, values, data = encoded_sample()
			t.equal(abi.decode(types, hex(data)), values)
		end)
	end,

	["a damaged answer is refused, or read as values that have the types"] = function(t)
		each_seed(t, 100, function()
			local types, _, data = encoded_sample()
			local ok, values = attempt(abi.decode, types, hex(mutated(mutated(data))))
			if ok then
				t.equal(abi.decode(types, `0x{string.sub(abi.call(`f({types})`, values), 11)}`), values)
			end
		end)
	end,

	["any signature and argument are refused, or give whole words"] = function(t)
		local odd =
			{ "uint", "int7", "uint264", "bytes0", "(bool)", "[]", "bool[2]", "", " ", ",", table.unpack(TYPES) }
		local values =
			{ "", "-", "0x", "-0x1", "1e3", " 1", "1.5", "[", "[null]", "{}", "true", "0x00", 1.5, -1, 1e300, true }
		each_seed(t, 300, function()
			local value = pick({ pick(values), { pick(values) }, { a = 1 }, json.null, helpers.BOB })
			local ok, data = attempt(abi.call, `f({pick(odd)}{pick({ "", "", "[]", " name" })})`, { value })
			assert(not ok or (string.find(data, "^0x%x+$") and #data % 64 == 10), data)
		end)
	end,

	["any amount comes back from its decimal form"] = function(t)
		each_seed(t, 300, function()
			local amount, decimals = bigint.format(hex(bytes(math.random(20)))), math.random(0, 30)
			t.equal(units.parse(units.decimal(amount, decimals), decimals), amount)
			local negative = bigint.sub(0, amount)
			t.equal(
				units.decimal(negative, decimals),
				(if amount == "0" then "" else "-") .. units.decimal(amount, decimals)
			)
		end)
	end,

	["any text is refused as an amount, or is read exactly"] = function(t)
		each_seed(t, 300, function()
			local written = ""
			for _ = 1, math.random(5) do
				written ..= pick({ "0", "0", "1", "95", ".", ".", "-", "e", "x", " ", ",", "１" })
			end
			local ok, amount = attempt(units.parse, written, 3)
			assert(not ok or tonumber(amount) == math.round(tonumber(written) * 1000), written)
		end)
	end,

	["an address or id with one slip is refused, or is the same one"] = function(t)
		local checks = {
			[helpers.ALICE] = ids.evm,
			[helpers.NODE] = ids.node,
			[helpers.ID] = function(given)
				return ids.cb58(given, "an id")
			end,
			[helpers.P_ADDRESS] = function(given)
				return ids.native(given, { name = "mine" }, "P")
			end,
		}
		each_seed(t, 200, function()
			local right = pick({ helpers.ALICE, helpers.NODE, helpers.ID, helpers.P_ADDRESS })
			local at, slip = math.random(#right), pick({ "", "1", "q", "a", "F", "0", " ", "%", "é", "\0" })
			local typed = string.sub(right, 1, at - 1) .. slip .. string.sub(right, at + math.random(0, 1))
			local ok, read = attempt(checks[right], typed)
			t.equal(if ok then read else right, right)
		end)
	end,

	["any transaction gives its chain, receiver and value, and a damaged one is read or refused"] = function(t)
		each_seed(t, 150, function()
			local signed, meant = transaction()
			t.equal(raw_transaction.evm(hex(signed)), meant)
			attempt(raw_transaction.evm, hex(mutated(mutated(signed))))
			t.equal(attempt(raw_transaction.evm, hex(string.sub(signed, 1, math.random(0, #signed - 1)))), false)
			t.equal(attempt(raw_transaction.network_id, hex(signed)), false)
		end)
	end,
}
