--!strict
-- Arguments and results that several tools share.

local abi = require("../lib/abi")
local encoding = require("@wrench/encoding")
local ids = require("../lib/ids")
local json = require("@wrench/json")
local node_client = require("./node_client")
local text = require("@wrench/text")
local time = require("@wrench/time")
local units = require("../lib/units")

local PAGE = 20
local MAX_PAGE = 200
local MAX_NAME = 100
local TAGS = { "latest", "earliest", "pending", "finalized", "safe" }

export type ToolSpec = {
	--- The tool is `avalanche_NAME`, and its command is NAME unless `command` is set.
	name: string,
	command: string?,
	--- Its capability class. With none, that of the RPC method counts.
	class: string?,
	description: string,
	properties: Schema?,
	required: { string }?,
	--- The arguments that its command takes by position.
	positional: { string }?,
	--- Returns the facts, which are sent as JSON.
	run: (node: node_client.Client, args: any) -> any,
}

local common = {
	TEXT = { type = "string" },
	CHAIN = { type = "string", enum = { "C", "P", "X" }, description = "C by default" },
	BLOCK = { type = { "string", "integer" }, description = "A number, or latest (the default)" },
}

function common.described(description: string): Schema
	return { type = "string", description = description }
end

function common.paged(properties: { [string]: any }): { [string]: any }
	properties.offset = { type = "integer", minimum = 0 }
	properties.limit = { type = "integer", minimum = 1, maximum = MAX_PAGE }
	return properties
end

function common.page(list: { any }?, args: any, show: ((any) -> any)?): any
	local all = list or {}
	local offset = args.offset or 0
	local items = json.array()
	local last = math.min(#all, offset + (args.limit or PAGE))
	for index = offset + 1, last do
		table.insert(items, if show then show(all[index]) else all[index])
	end
	return { total = #all, offset = offset, next_offset = if last < #all then last else nil, items = items }
end

function common.block_word(given: any): string
	return if type(given) == "number" then tostring(given) else text.trim(given or "latest")
end

--- As the EVM's methods take it.
function common.block(given: any): string
	local word = common.block_word(given)
	if table.find(TAGS, word) then
		return word
	elseif #word > 20 or not (string.find(word, "^%d+$") or string.find(word, "^0x%x+$")) then
		error(`invalid: "{word}" is not a block; give its number, or one of {table.concat(TAGS, ", ")}`, 0)
	end
	return units.quantity(word)
end

--- From Unix seconds.
function common.time(seconds: Integer?): string?
	return seconds and time.format((tonumber(units.count(seconds)) :: number) * 1000, "%Y-%m-%dT%H:%M:%SZ", true)
end

--- A name that a stranger chose.
function common.name(given: any): string?
	return if type(given) == "string" then text.head(text.clean(given), MAX_NAME) else nil
end

function common.address(given: string?): string?
	return given and ids.evm(string.lower(given))
end

function common.log(log: any): any
	return {
		address = common.address(log.address),
		topics = log.topics,
		data = log.data,
		block = units.count(log.blockNumber),
		transaction = log.transactionHash,
		index = units.count(log.logIndex),
	}
end

function common.calling(properties: { [string]: any }): { [string]: any }
	properties.signature = common.described('Such as "balanceOf(address)"')
	properties.args = { type = "array", items = {}, description = "For the signature; integers as strings" }
	properties.data = common.described("Encoded call data, in place of a signature")
	return properties
end

function common.call_data(args: any): string?
	abi.expect_types(args.returns or "")
	if args.signature and args.data or #(args.args or {}) > 0 and not args.signature then
		error("invalid: give either a signature and its args, or data", 0)
	elseif args.data then
		return `0x{encoding.hex(ids.bytes(args.data, "call data"))}`
	end
	return args.signature and abi.call(args.signature, args.args or {})
end

return common
