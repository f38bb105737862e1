--!strict
-- Carries out a plan: lock, recover, record what is about to happen, do it, and record that it is done.

local hash = require("@wrench/hash")
local journal = require("./journal")
local json = require("@wrench/json")
local lock = require("./lock")
local planner = require("./planner")
local recovery = require("./recovery")
local uuid = require("./uuid")

type Change = planner.Change
type Plan = planner.Plan

export type Result = { transaction_id: string?, plan: Plan, recovered: { recovery.Outcome }, warnings: { string } }

--- Saves what recovery would need, and returns the operation for the manifest.
local function prepare(ctx: Context, root: string, folder: string, index: number, change: Change): any
	local target = `{root}/{change.path}`
	local before = change.before
	if change.entry_id then
		-- With these bytes, recovery can tell a torn tail from text that somebody added later.
		ctx.fs.write(`{folder}/append.bin`, change.content, { sync = true })
		return {
			kind = "raw_append",
			target = target,
			entry_id = change.entry_id,
			before_size = #(before or ""),
			append_sha256 = hash.sha256(change.content),
		}
	end
	local backup = string.format("%s/before/%04d.bin", folder, index - 1)
	ctx.fs.write(backup, before or "", { sync = true })
	return {
		kind = "replace",
		target = target,
		before_exists = before ~= nil,
		before_sha256 = if before then hash.sha256(before) else json.null,
		after_sha256 = hash.sha256(change.content),
		backup = backup,
	}
end

local function perform(ctx: Context, change: Change, operation: any)
	if change.entry_id then
		ctx.fs.write(operation.target, change.content, { mode = "append", sync = true })
		local after = ctx.fs.read(operation.target)
		operation.after_size = #after
		operation.after_sha256 = hash.sha256(after)
	elseif change.before then
		ctx.fs.write(operation.target, change.content, { sync = true, if_hash = operation.before_sha256 })
	else
		ctx.fs.write(operation.target, change.content, { mode = "create", sync = true })
	end
end

local function commit(ctx: Context, root: string, manifest: any, changes: { Change }, ensure_held: () -> ())
	local folder = `{root}/{journal.PATH}/{manifest.transaction_id}`
	journal.advance(ctx, folder, manifest, "planned")
	local ok, failure = pcall(function(): any
		for index, change in changes do
			manifest.operations[index] = prepare(ctx, root, folder, index, change)
		end
		journal.advance(ctx, folder, manifest, "committing")
		for index, change in changes do
			ensure_held()
			perform(ctx, change, manifest.operations[index])
		end
		ensure_held()
		return nil
	end)
	if ok then
		manifest.committed_at = journal.now()
		journal.advance(ctx, folder, manifest, "committed")
		return
	end

	-- Once the lock is lost, the transaction is the new owner's to settle.
	ensure_held()
	manifest.error = tostring(failure)
	local record = { id = manifest.transaction_id, folder = folder, state = manifest.state, manifest = manifest }
	local settled, outcome = pcall(recovery.recover, ctx, root, record)
	if not settled then
		manifest.rollback_error = tostring(outcome)
		pcall(journal.advance, ctx, folder, manifest, "recovery_required")
		error(`{failure}\nIt could not be taken back either; mend the cause, then run memory_write with op recover.`, 0)
	elseif outcome.state ~= "committed_recovered" then
		error(failure, 0)
	end
end

local function write_receipt_and_prune(ctx: Context, root: string, manifest: any, records: { journal.Record })
	journal.receipt(ctx, `{root}/{journal.PATH}/{manifest.transaction_id}`, {
		transaction_id = manifest.transaction_id,
		purpose = manifest.purpose,
		state = manifest.state,
		operations = manifest.operations,
	})
	for _, record in journal.expired(records) do
		journal.remove(ctx, record.folder)
	end
end

local transaction = {}

--- `replan` runs under the lock, after recovery, since the vault may have changed since `draft` was made.
function transaction.run(ctx: Context, root: string, holder: string, draft: Plan, replan: () -> Plan): Result
	local id = `{journal.now() // 1}-{uuid.v4()}`
	local targets = json.array()
	for index, change in draft.changes do
		targets[index] = `{root}/{change.path}`
	end
	local result: Result = { plan = draft, recovered = json.array(), warnings = {} }
	local claim = { holder = holder, purpose = draft.purpose, transaction_id = id, targets = targets }

	lock.hold(ctx, root, claim, function(ensure_held: () -> ())
		local records = journal.list(ctx, root)
		for _, record in journal.unfinished(records) do
			ensure_held()
			result.recovered[#result.recovered + 1] = recovery.recover(ctx, root, record)
		end
		local plan = replan()
		result.plan = plan
		if #plan.changes == 0 then
			return
		end

		local manifest: any = table.clone(claim)
		manifest.schema = "dsh-vault-transaction-v1"
		manifest.created_at = journal.now()
		manifest.operations = json.array()
		manifest.recovered_before_begin = result.recovered
		commit(ctx, root, manifest, plan.changes, ensure_held)
		result.transaction_id = id
		local ok, failure: any = pcall(write_receipt_and_prune :: any, ctx, root, manifest, records)
		if not ok then
			table.insert(result.warnings, `The write is committed, but its receipt or the pruning failed: {failure}`)
		end
	end)
	return result
end

return transaction
