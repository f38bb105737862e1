--!strict
-- Arguments and results that several tools share.

local abi = require("../lib/abi")
local encoding = require("@wrench/encoding")
local ids = require("../lib/ids")
local json = require("@wrench/json")
local text = require("@wrench/text")
local time = require("@wrench/time")
local units = require("../lib/units")

local PAGE = 20
local MAX_PAGE = 200
local MAX_NAME = 100
local TAGS = { "latest", "earliest", "pending", "finalized", "safe" }

local shapes = {
	TEXT = { type = "string" },
	CHAIN = { type = "string", enum = { "C", "P", "X" }, description = "C by default" },
	BLOCK = { type = { "string", "integer" }, description = "A number, or latest (the default)" },
}

function shapes.described(description: string): Schema
	return { type = "string", description = description }
end

function shapes.paged(properties: { [string]: any }): { [string]: any }
	properties.offset = { type = "integer", minimum = 0 }
	properties.limit = { type = "integer", minimum = 1, maximum = MAX_PAGE }
	return properties
end

function shapes.page(list: { any }?, args: any, show: ((any) -> any)?): any
	local all, offset, items = list or {}, args.offset or 0, json.array()
	local last = math.min(#all, offset + (args.limit or PAGE))
	for index = offset + 1, last do
		table.insert(items, if show then show(all[index]) else all[index])
	end
	return { total = #all, offset = offset, next_offset = if last < #all then last else nil, items = items }
end

function shapes.block_word(given: any): string
	return if type(given) == "number" then tostring(given) else text.trim(given or "latest")
end

--- As the EVM's methods take it.
function shapes.block(given: any): string
	local word = shapes.block_word(given)
	if table.find(TAGS, word) then
		return word
	elseif #word > 20 or not (string.find(word, "^%d+$") or string.find(word, "^0x%x+$")) then
		error(`invalid: "{word}" is not a block; give its number, or one of {table.concat(TAGS, ", ")}`, 0)
	end
	return units.quantity(word)
end

--- From Unix seconds.
function shapes.time(seconds: Integer?): string?
	return seconds and time.format((tonumber(units.count(seconds)) :: number) * 1000, "%Y-%m-%dT%H:%M:%SZ", true)
end

--- A name that a stranger chose.
function shapes.name(given: any): string?
	return if type(given) == "string" then text.head(text.clean(given), MAX_NAME) else nil
end

function shapes.address(given: string?): string?
	return given and ids.evm(string.lower(given))
end

function shapes.log(log: any): any
	return {
		address = shapes.address(log.address),
		topics = log.topics,
		data = log.data,
		block = units.count(log.blockNumber),
		transaction = log.transactionHash,
		index = units.count(log.logIndex),
	}
end

function shapes.calling(properties: { [string]: any }): { [string]: any }
	properties.signature = shapes.described('Such as "balanceOf(address)"')
	properties.args = { type = "array", items = {}, description = "For the signature; integers as strings" }
	properties.data = shapes.described("Encoded call data, in place of a signature")
	return properties
end

function shapes.call_data(args: any): string?
	abi.expect_types(args.returns or "")
	if args.signature and args.data or #(args.args or {}) > 0 and not args.signature then
		error("invalid: give either a signature and its args, or data", 0)
	elseif args.data then
		return `0x{encoding.hex(ids.bytes(args.data, "call data"))}`
	end
	return args.signature and abi.call(args.signature, args.args or {})
end

return shapes
