--!strict
-- Settles a transaction that was interrupted. A file is touched only while it holds exactly what that transaction
-- put there, so a later edit always stays.

local hash = require("@wrench/hash")
local journal = require("./journal")
local json = require("@wrench/json")
local path = require("@wrench/path")
local raw = require("../vault/raw")
local vault = require("../vault/vault")

type Record = journal.Record

export type Outcome = { transaction_id: string, state: string, reason: string }

local recovery = {}

local function slashed(value: any): string
	return if type(value) == "string" then (string.gsub(value, "\\", "/")) else ""
end

--- Manifests hold absolute paths, which are wrong once the vault has moved. Nothing outside it is ever named.
local function locate(ctx: Context, root: string, operation: any): string?
	local target = slashed(operation.target)
	local old_root = string.match(slashed(operation.backup), "^(.*)/memory/%.vault%-transactions/")
	local relative = if old_root then path.relative(target, old_root) else nil
	relative = relative or path.relative(target, root)
	-- The old root may itself lie in a folder named projects or memory, so the most exact form comes first.
	for _, form in { "^.*/(memory/events/[^/]+)$", "^.*/(projects/[^/]+/.+)$", "^.*/(memory/.+)$" } do
		relative = relative or string.match(target, form)
	end
	local file = if relative then ctx.fs.resolve(path.join(root, relative)) else nil
	return if file and path.relative(file, root) then file else nil
end

local function settle_append(ctx: Context, file: string, operation: any, folder: string): (string, string)
	local bytes = vault.bytes(ctx, file) or ""
	local start = tonumber(operation.before_size) or 0
	local tail = string.sub(bytes, start + 1)
	local landed = hash.sha256(tail) == operation.append_sha256
	local whole = raw.without_partial_character(bytes)
	for _, entry in raw.parse(if utf8.len(whole) then vault.normalise(whole) else "") do
		landed = landed or (entry.intact and entry.id == operation.entry_id)
	end
	if landed then
		return "committed_recovered", "raw-entry-verified"
	end
	-- dsh-memory-system keeps no copy of what it meant to append, so its torn tails lose only half a character.
	local intended = vault.bytes(ctx, `{folder}/append.bin`) or ""
	local kept = if string.sub(intended, 1, #tail) == tail then start else math.max(start, #whole)
	if kept < #bytes then
		ctx.fs.write(file, string.sub(bytes, 1, kept), { sync = true, if_hash = hash.sha256(bytes) })
	end
	return "rolled_back", "raw-entry-absent-or-truncated"
end

--- Returns why the file was left as it is, if it was.
local function restore(ctx: Context, file: string, operation: any, image: string): string?
	local bytes = vault.bytes(ctx, file)
	local current = if bytes then hash.sha256(bytes) else nil
	if current == (if operation.before_exists == true then operation.before_sha256 else nil) then
		return nil
	elseif current ~= operation.after_sha256 then
		return "later-edit-kept"
	elseif operation.before_exists ~= true then
		ctx.fs.remove(file)
		return nil
	end
	local before = vault.bytes(ctx, image)
	if not before or hash.sha256(before) ~= operation.before_sha256 then
		return "before-image-damaged"
	end
	ctx.fs.write(file, before, { sync = true, if_hash = current })
	return nil
end

local function settle(ctx: Context, root: string, record: Record): (string, string)
	local operations: { any } = if type(record.manifest.operations) == "table"
		then record.manifest.operations :: any
		else {}
	local has_begun = record.state == "committing" or record.state == "recovery_required"
	local exception: string? = nil
	for index = #operations, 1, -1 do
		local operation = operations[index]
		local file = if type(operation) == "table" then locate(ctx, root, operation) else nil
		if not file then
			exception = "target-outside-vault"
		elseif operation.kind == "raw_append" then
			return settle_append(ctx, file, operation, record.folder)
		else
			-- dsh-memory-system stages each file beside its target.
			if ctx.fs.stat(`{file}.tmp-vault-tx-{record.id}`) then
				ctx.fs.remove(`{file}.tmp-vault-tx-{record.id}`)
			end
			local name = string.match(slashed(operation.backup), "%d+%.bin$") or string.format("%04d.bin", index - 1)
			exception = if has_begun
				then restore(ctx, file, operation, `{record.folder}/before/{name}`) or exception
				else nil
		end
	end
	return "rolled_back", exception or if has_begun then "restored-before-images" else "no-target-mutation"
end

--- Needs the lock. Can be interrupted and run again.
function recovery.recover(ctx: Context, root: string, record: Record): Outcome
	if record.state == "corrupt" then
		ctx.fs.rename(`{record.folder}/manifest.json`, `{record.folder}/manifest.corrupt`)
		return { transaction_id = record.id, state = "set_aside", reason = "manifest-unreadable" }
	end
	local state, reason = settle(ctx, root, record)
	local manifest = record.manifest
	journal.receipt(ctx, record.folder, {
		transaction_id = record.id,
		state = state,
		recovered_from = record.state,
		error = if manifest.error == json.null then nil else manifest.error,
	})
	manifest.recovery_reason = reason
	manifest.recovered_at = journal.now()
	journal.advance(ctx, record.folder, manifest, state)
	return { transaction_id = record.id, state = state, reason = reason }
end

return recovery
