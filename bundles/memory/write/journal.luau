--!strict
-- The folders in which transactions keep their manifest, receipt and before-images.

local json = require("@wrench/json")
local time = require("@wrench/time")
local vault = require("../vault/vault")

--- `state` is "corrupt" if the manifest cannot be used, and "empty" if the writer died before making one.
export type Record = { id: string, folder: string, state: string, manifest: any }

local FINAL: { [string]: boolean } = { committed = true, committed_recovered = true, rolled_back = true, empty = true }
local KEEP_COUNT = 200
local KEEP_SECONDS = 30 * 86400
local PRUNE_AT_ONCE = 100

local journal = {}

journal.PATH = "memory/.vault-transactions"

--- In seconds, as all times in the vault are.
function journal.now(): number
	return time.now() / 1000
end

local function save(ctx: Context, file: string, value: any)
	ctx.fs.write(file, `{json.encode(value, { indent = true })}\n`, { sync = true })
end

function journal.advance(ctx: Context, folder: string, manifest: any, state: string)
	manifest.state = state
	manifest.updated_at = journal.now()
	save(ctx, `{folder}/manifest.json`, manifest)
end

function journal.receipt(ctx: Context, folder: string, fields: any)
	fields.schema = "dsh-vault-transaction-receipt-v1"
	fields.at = journal.now()
	save(ctx, `{folder}/receipt.json`, fields)
end

--- The JSON object in a file, if it holds one, and whether there is a file.
local function load_object(ctx: Context, file: string): (any, boolean)
	local bytes = vault.bytes(ctx, file)
	local ok, value = pcall(json.decode, bytes or "", { keep_nulls = true })
	return if ok and type(value) == "table" then value else nil, bytes ~= nil
end

--- In name order, which is by age. With `newest`, only about that many.
function journal.list(ctx: Context, root: string, newest: number?): { Record }
	local records: { Record } = {}
	local entries = vault.list(ctx, `{root}/{journal.PATH}`)
	for index = math.max(1, #entries - (newest or #entries)), #entries do
		local entry = entries[index]
		if entry.kind == "dir" and not entry.link and entry.name ~= "recoveries" then
			local folder = `{root}/{journal.PATH}/{entry.name}`
			local manifest, exists = load_object(ctx, `{folder}/manifest.json`)
			local state = if manifest and type(manifest.state) == "string"
				then manifest.state
				elseif exists then "corrupt"
				else "empty"
			records[#records + 1] = { id = entry.name :: string, folder = folder, state = state, manifest = manifest }
		end
	end
	return records
end

function journal.unfinished(records: { Record }): { Record }
	local unfinished: { Record } = {}
	for _, record in records do
		if not FINAL[record.state] then
			table.insert(unfinished, record)
		end
	end
	return unfinished
end

--- The finished transactions that are old, and not among the newest.
function journal.expired(records: { Record }): { Record }
	local expired: { Record } = {}
	for index = 1, #records - KEEP_COUNT do
		local record = records[index]
		local started = tonumber(string.match(record.id, "^(%d+)%-%x+$") or "")
		if FINAL[record.state] and started and journal.now() - started > KEEP_SECONDS and #expired < PRUNE_AT_ONCE then
			table.insert(expired, record)
		end
	end
	return expired
end

function journal.remove(ctx: Context, folder: string)
	for _, entry in ctx.fs.list(folder) do
		if entry.kind == "dir" and not entry.link then
			journal.remove(ctx, `{folder}/{entry.name}`)
		else
			ctx.fs.remove(`{folder}/{entry.name}`)
		end
	end
	ctx.fs.remove(folder)
end

return journal
