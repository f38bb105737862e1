--!strict
-- Addresses and ids. Each check returns the usual spelling, or raises with what is wrong.

local bigint = require("@wrench/bigint")
local encoding = require("@wrench/encoding")
local hash = require("@wrench/hash")
local text = require("@wrench/text")

local BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
local BECH32 = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
local GENERATOR = { 0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3 }
local MISTYPED = "its checksum is wrong, so a character is mistyped; copy it again"

local ids = { PRIMARY = "11111111111111111111111111111111LpoYY" }

local function refuse(given: any, what: string, why: string): never
	error(`invalid: "{text.head(tostring(given), 100)}" is not {what}: {why}`, 0)
end

local function hex_digits(given: any): string?
	return if type(given) == "string" then string.match(text.trim(given), "^0x(%x*)$") else nil
end

function ids.bytes(given: any, what: string): string
	local digits = hex_digits(given)
	if not digits or #digits % 2 == 1 then
		return refuse(given, what, "write 0x and an even number of hexadecimal digits")
	end
	return encoding.from_hex(string.lower(digits))
end

function ids.hash(given: any): string
	local digits = hex_digits(given)
	if not digits or #digits ~= 64 then
		return refuse(given, "a hash", "write 0x and 64 hexadecimal digits")
	end
	return `0x{string.lower(digits)}`
end

--- A C-Chain address. Mixed case is a checksum (EIP-55).
function ids.evm(given: any): string
	local digits = hex_digits(given)
	if not digits or #digits ~= 40 then
		return refuse(given, "a C-Chain address", "write 0x and 40 hexadecimal digits")
	end
	local lower = string.lower(digits)
	local digest = hash.keccak256(lower)
	local spelled = ""
	for index = 1, 40 do
		local digit = string.sub(lower, index, index)
		spelled ..= if string.sub(digest, index, index) >= "8" then string.upper(digit) else digit
	end
	if digits ~= spelled and digits ~= lower and digits ~= string.upper(digits) then
		refuse(given, "a C-Chain address", MISTYPED)
	end
	return `0x{spelled}`
end

local function is_bech32(prefix: string, data: string): boolean
	local sum = 1
	local function add(value: number)
		local top = bit32.rshift(sum, 25)
		sum = bit32.bxor(bit32.lshift(bit32.band(sum, 0x1ffffff), 5), value)
		for index, term in GENERATOR do
			sum = bit32.bxor(sum, term * bit32.extract(top, index - 1))
		end
	end
	for index = 1, #prefix do
		add(string.byte(prefix, index) // 32)
	end
	add(0)
	for index = 1, #prefix do
		add(string.byte(prefix, index) % 32)
	end
	for character in string.gmatch(data, ".") do
		local position = string.find(BECH32, character, 1, true)
		if not position then
			return false
		end
		add(position - 1)
	end
	return sum == 1
end

--- A P-Chain or X-Chain address, and its chain. Where the network has a `prefix`, the address must too.
function ids.native(given: string, network: { name: string, prefix: string? }, only: string?): (string, string)
	local what = if only then `an address of the {only}-Chain` else "an address"
	local chain, prefix, data = string.match(text.trim(given), "^([PX])%-(%l+)1([%l%d]+)$")
	if not (chain and prefix and data) or #data ~= 38 or only and chain ~= only then
		local shape = `{network.prefix or "local"}1 and 38 more characters`
		refuse(given, what, if only then `write {only}-{shape}` else `write 0x…, or P- or X-{shape}`)
	elseif not is_bech32(prefix :: string, data :: string) then
		refuse(given, what, MISTYPED)
	elseif network.prefix and prefix ~= network.prefix then
		refuse(given, `an address on {network.name}`, `those start with {chain}-{network.prefix}1; name its network`)
	end
	return text.trim(given), chain :: string
end

--- CB58 is base 58 of the bytes and the last four bytes of their SHA-256.
local function check_cb58(given: string, code: string, length: number, what: string)
	local number = "0"
	for character in string.gmatch(string.sub(code, 1, 60), ".") do
		local position = string.find(BASE58, character, 1, true) or refuse(given, what, "it is not in base 58")
		number = bigint.add(bigint.mul(number, 58), position - 1)
	end
	local digits = if number == "0" then "" else bigint.format(number, 16)
	digits = string.rep("00", #(string.match(code, "^1*") or "")) .. string.rep("0", #digits % 2) .. digits
	if #digits ~= 2 * (length + 4) then
		refuse(given, what, `it does not hold {length} bytes`)
	elseif string.sub(hash.sha256(encoding.from_hex(string.sub(digits, 1, -9))), -8) ~= string.sub(digits, -8) then
		refuse(given, what, MISTYPED)
	end
end

--- The id of a transaction, block, asset, subnet or chain.
function ids.cb58(given: string, what: string): string
	check_cb58(given, text.trim(given), 32, what)
	return text.trim(given)
end

function ids.node(given: string): string
	local code = string.match(text.trim(given), "^NodeID%-(.*)$")
	check_cb58(given, code or refuse(given, "a node id", "those start with NodeID-"), 20, "a node id")
	return text.trim(given)
end

return ids
