--!strict
-- The contract ABI, for address, bool, intN, uintN, bytesN, bytes, string, and T[] of those. It works in hex digits.

local bigint = require("@wrench/bigint")
local encoding = require("@wrench/encoding")
local hash = require("@wrench/hash")
local ids = require("./ids")
local json = require("@wrench/json")
local text = require("@wrench/text")

local WORD = 64
local OTHER_TYPES = "invalid: the contract's answer does not have the types that were asked for"

--- `size` is bits for integers and bytes for bytesN. `item` is set for an array.
type Kind = { name: string, base: string, size: number?, item: Kind? }

local abi = {}

local function kind_of(name: string): Kind
	local inner = string.match(name, "^(.+)%[%]$")
	if inner then
		local item = kind_of(inner)
		return { name = `{item.name}[]`, base = "array", item = item }
	end
	local base, digits = string.match(name, "^(%l+)(%d*)$")
	local size = tonumber(digits or "")
	if base == "int" or base == "uint" then
		local bits = size or 256
		if bits % 8 == 0 and bits >= 8 and bits <= 256 then
			return { name = `{base}{bits}`, base = base :: string, size = bits }
		end
	elseif base == "bytes" and size and size >= 1 and size <= 32 then
		return { name = `bytes{size}`, base = "bytes", size = size }
	elseif name == "address" or name == "bool" or name == "bytes" or name == "string" then
		return { name = name, base = name }
	end
	error(`invalid: the type "{name}" is not supported; for tuples and fixed arrays, give the encoded data`, 0)
end

--- A parameter may have a name after its type.
local function kinds_of(list: string): { Kind }
	local kinds: { Kind } = {}
	for part in string.gmatch(string.match(list, "^%s*%((.*)%)%s*$") or list, "[^,]+") do
		local name = string.match(part, "%S+")
		if name then
			table.insert(kinds, kind_of(name))
		end
	end
	return kinds
end

local function is_dynamic(kind: Kind): boolean
	return kind.item ~= nil or kind.name == "bytes" or kind.name == "string"
end

local function word(number: Integer): string
	local digits = bigint.format(number, 16)
	return string.rep("0", WORD - #digits) .. digits
end

local function padded(bytes: string): string
	return encoding.hex(bytes) .. string.rep("00", -#bytes % 32)
end

local function fits(kind: Kind, number: string): boolean
	local is_signed = kind.base == "int"
	local top = bigint.pow(2, (kind.size :: number) - (if is_signed then 1 else 0))
	local bottom = if is_signed then `-{top}` else "0"
	return bigint.compare(number, bottom) >= 0 and bigint.compare(number, top) < 0
end

local function integer_word(kind: Kind, value: any): string
	local is_whole, number = pcall(bigint.add, value, 0)
	if not is_whole or not fits(kind, number) then
		error(`invalid: {json.encode(value)} does not fit {kind.name}; give a whole number, as a string`, 0)
	end
	return word(if bigint.compare(number, 0) < 0 then bigint.add(number, bigint.pow(2, 256)) else number)
end

local encode_all: ({ Kind }, { any }) -> string

local function encode(kind: Kind, value: any): string
	if kind.item then
		local items: any = if type(value) == "string" then select(2, pcall(json.decode, value, nil)) else value
		if type(items) ~= "table" or next(items) ~= nil and #items == 0 then
			error(`invalid: {kind.name} takes a JSON array`, 0)
		end
		return word(#items) .. encode_all(table.create(#items, kind.item), items)
	elseif kind.base == "address" then
		return word(string.lower(ids.evm(value)))
	elseif kind.base == "bool" then
		local truth = table.find({ "false", "true" }, tostring(value)) or error("invalid: a bool is true or false", 0)
		return word(truth - 1)
	elseif kind.base == "int" or kind.base == "uint" then
		return integer_word(kind, value)
	end
	local bytes = if kind.base == "bytes" then ids.bytes(value, kind.name) else value
	if type(bytes) ~= "string" or kind.size and #bytes ~= kind.size then
		error(`invalid: {json.encode(value)} does not fit {kind.name}`, 0)
	end
	return (if kind.size then "" else word(#bytes)) .. padded(bytes)
end

function encode_all(kinds: { Kind }, values: { any }): string
	local heads = {}
	local tails = {}
	local offset = 32 * #kinds
	for index, kind in kinds do
		local encoded = encode(kind, values[index])
		heads[index] = if is_dynamic(kind) then word(offset) else encoded
		if is_dynamic(kind) then
			table.insert(tails, encoded)
			offset += #encoded // 2
		end
	end
	return table.concat(heads) .. table.concat(tails)
end

local function parse(signature: string): (string, { Kind })
	local name, list = string.match(signature, "^%s*([%a_$][%w_$]*)%s*(%b())%s*$")
	if not name or not list then
		error(`invalid: "{signature}" is not a signature; write it as in "balanceOf(address)"`, 0)
	end
	local kinds = kinds_of(list)
	local names = {}
	for index, kind in kinds do
		names[index] = kind.name
	end
	return `{name}({table.concat(names, ",")})`, kinds
end

--- Raises unless `decode` knows these types.
function abi.expect_types(types: string)
	kinds_of(types)
end

function abi.topic(signature: string): string
	return `0x{hash.keccak256((parse(signature)))}`
end

function abi.call(signature: string, values: { any }): string
	local canonical, kinds = parse(signature)
	if #values ~= #kinds then
		error(`invalid: {canonical} takes {#kinds} arguments, and {#values} were given`, 0)
	end
	return `0x{string.sub(hash.keccak256(canonical), 1, 8)}{encode_all(kinds, values)}`
end

--- A contract chooses its own offsets, so `budget` keeps a short answer from unfolding into a huge one.
type Reader = { digits: string, budget: number }

local function take(reader: Reader, at: number, length: number): string
	reader.budget -= length
	if at + length > #reader.digits or reader.budget < 0 then
		error(OTHER_TYPES, 0)
	end
	return string.sub(reader.digits, at + 1, at + length)
end

local function read_size(reader: Reader, at: number): number
	return math.min(tonumber(bigint.format(`0x{take(reader, at, WORD)}`)) :: number, #reader.digits)
end

local function decode(reader: Reader, kind: Kind, base: number, at: number): any
	if is_dynamic(kind) then
		local start = base + 2 * read_size(reader, at) + WORD
		local count = read_size(reader, start - WORD)
		local items = json.array()
		if not kind.item then
			local digits = take(reader, start, 2 * count)
			return if kind.base == "string" then text.clean(encoding.from_hex(digits)) else `0x{digits}`
		end
		for index = 1, count do
			items[index] = decode(reader, kind.item, start, start + (index - 1) * WORD)
		end
		return items
	end
	local digits = take(reader, at, WORD)
	if kind.base == "address" then
		return ids.evm(`0x{string.sub(digits, -40)}`)
	elseif kind.base == "bytes" then
		return `0x{string.sub(digits, 1, 2 * (kind.size :: number))}`
	elseif kind.base == "bool" then
		return string.find(digits, "[^0]") ~= nil
	end
	local is_negative = kind.base == "int" and digits >= "8"
	local number = bigint.sub(`0x{digits}`, if is_negative then bigint.pow(2, 256) else 0)
	return if fits(kind, number) then number else error(OTHER_TYPES, 0)
end

--- `types` is a list such as "uint256,string". Integers come back as decimal text.
function abi.decode(types: string, data: string): { any }
	local digits = encoding.hex(ids.bytes(data, "a contract's answer"))
	local reader = { digits = digits, budget = 4 * #digits }
	local values = json.array()
	for index, kind in kinds_of(types) do
		values[index] = decode(reader, kind, 0, (index - 1) * WORD)
	end
	return values
end

return abi
