--!strict
-- One line of JSON that ends with its own hash: the form of ledger entries and of receipts.
-- The hash covers the very bytes, so checking it needs no agreement on how JSON is written.

local hash = require("@wrench/hash")
local json = require("@wrench/json")
local text = require("@wrench/text")

local VERSION = 1
local SUFFIX = #',"hash":""}' + 64

local hashed_line = { NO_HASH = string.rep("0", 64) }

--- Returns the line, without its ending, and the record as `decode` would give it.
function hashed_line.encode(fields: { [string]: any }, order: { string }): (string, any)
	local record = table.clone(fields)
	record.v = VERSION
	local body = json.encode(record, { order = order })
	record.hash = hash.sha256(body)
	return `{string.sub(body, 1, -2)},"hash":"{record.hash}"}`, record
end

--- The record, or nil and what is wrong with the line. `types` names the fields that it must have.
function hashed_line.decode(raw: string, types: { [string]: string }): (any, string?)
	local line = text.trim((string.gsub(raw, "^\u{FEFF}", "")))
	local ok, record = pcall(json.decode, line, nil)
	-- Trimming turns a broken byte into U+FFFD, which the line may have held before.
	if not ok or type(record) ~= "table" or not utf8.len(raw) then
		return nil, "was changed: it is not a JSON object"
	end
	if hash.sha256(string.sub(line, 1, -SUFFIX - 1) .. "}") ~= record.hash then
		return nil, "was changed: its hash does not match its content"
	end
	if record.v ~= VERSION then
		return nil, `has format {record.v}, and this Wrench reads format {VERSION}: upgrade Wrench`
	end
	for key, kind in types do
		if type(record[key]) ~= kind then
			return nil, `was changed: it has no "{key}"`
		end
	end
	return record, nil
end

return hashed_line
