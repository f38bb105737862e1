--!strict
-- The vault's lock file, which dsh-memory-system honours too. It is a lease in a file, not a lock of the system's,
-- so a writer that finds it taken can only try again.

local hash = require("@wrench/hash")
local journal = require("./journal")
local json = require("@wrench/json")
local process = require("./process")
local truncate = require("../truncate")
local uuid = require("./uuid")
local vault = require("../vault/vault")

export type Claim = { holder: string, purpose: string, transaction_id: string, targets: { string } }

--- `stale` is why the lock may be taken over. A lock that is not a JSON object has no `owner`.
export type Status = { bytes: string, owner: any, stale: string? }

local SCHEMA = "dsh-vault-lock-v2"
local LEASE_SECONDS = 30
local HEARTBEAT_SECONDS = 5
local WAIT_SECONDS = 15
local ABANDONED_SECONDS = 600

local now: () -> number = journal.now

local lock = {}

lock.PATH = "memory/.vault.lock"

local function staleness(ctx: Context, owner: any, modified: number): string?
	if not owner then
		return if now() - modified >= ABANDONED_SECONDS then "corrupt-lock" else nil
	elseif owner.schema ~= SCHEMA then
		local since = tonumber(owner.at) or tonumber(owner.acquired_at) or modified
		return if now() - since >= ABANDONED_SECONDS then "legacy-stale" else nil
	end
	local holder = process.status(ctx, owner.pid)
	if holder.gone then
		return "owner-process-dead"
	elseif holder.started and type(owner.process_start) == "string" and holder.started ~= owner.process_start then
		return "owner-pid-reused"
	end
	local expired = now() > (tonumber(owner.lease_until) or 0)
		and now() - (tonumber(owner.heartbeat_at) or modified) > (tonumber(owner.lease_seconds) or LEASE_SECONDS)
	return if expired then "lease-expired" else nil
end

--- nil if the lock is free.
function lock.status(ctx: Context, root: string): Status?
	local bytes = vault.bytes(ctx, `{root}/{lock.PATH}`)
	local stat = ctx.fs.stat(`{root}/{lock.PATH}`)
	if not bytes or not stat then
		return nil
	end
	local ok, decoded = pcall(json.decode, bytes, nil)
	local owner = if ok and type(decoded) == "table" and string.find(bytes, "^[^%[]*{") then decoded else nil
	return { bytes = bytes, owner = owner, stale = staleness(ctx, owner, stat.modified / 1000) }
end

function lock.describe(status: Status): string
	local owner = status.owner
	return if owner
		then truncate.to_line(`{owner.holder} (pid {owner.pid}, {owner.purpose})`, 200)
		else "a lock file that cannot be parsed"
end

local function take_over(ctx: Context, root: string, status: Status)
	local file = `{root}/{lock.PATH}`
	local folder = `{root}/{journal.PATH}/recoveries`
	ctx.scope(function(scope: Context)
		-- Without this, two writers could both find the lock stale, and the slower remove the new lock of the faster.
		scope.fs.lock(`{folder}/.takeover`)
		if vault.bytes(ctx, file) ~= status.bytes then
			return
		end
		ctx.fs.remove(file)
		local record = {
			schema = "dsh-vault-lock-recovery-v1",
			at = now(),
			reason = status.stale,
			previous = status.owner or {},
		}
		ctx.fs.write(`{folder}/lock-{now() // 1}-{uuid.v4()}.json`, `{json.encode(record, { indent = true })}\n`)
	end)
end

--- What the lock file says of this process, less the times of the last heartbeat.
local function new_owner(ctx: Context, claim: Claim): any
	local owner: any = table.clone(claim)
	owner.schema = SCHEMA
	owner.token = uuid.v4()
	owner.lease_seconds = LEASE_SECONDS
	owner.acquired_at = now()
	owner.pid = ctx.app.info().pid
	owner.process_start = process.status(ctx, owner.pid).started or json.null
	return owner
end

--- One attempt. Returns false, and does no work, if another writer has the lock.
local function attempt(ctx: Context, root: string, claim: Claim, work: (ensure_held: () -> ()) -> ()): boolean
	local file = `{root}/{lock.PATH}`
	local owner = new_owner(ctx, claim)

	local function write_heartbeat(options: WriteOptions)
		owner.heartbeat_at = now()
		owner.lease_until = now() + LEASE_SECONDS
		ctx.fs.write(file, json.encode(owner), options)
	end
	--- The file's bytes, while it is ours.
	local function held(): string?
		local bytes = vault.bytes(ctx, file)
		return if bytes and string.find(bytes, owner.token, 1, true) then bytes else nil
	end
	-- The work calls this too, since a timer cannot fire while a slow disk holds up the thread.
	local function ensure_held()
		local bytes = held() or error("conflict: another writer took over the vault's lock; try again", 0)
		if now() - owner.heartbeat_at >= HEARTBEAT_SECONDS then
			write_heartbeat({ sync = true, if_hash = hash.sha256(bytes) })
		end
	end
	local function release()
		if held() then
			ctx.fs.remove(file)
		end
	end

	local created, failure: any = pcall(write_heartbeat :: any, { mode = "create", sync = true })
	if not created then
		return if string.find(failure, "^exists:") then false else error(failure, 0)
	end
	ctx.scope(function(scope: Context)
		scope.effect(function()
			return release
		end)
		scope.every(1000, ensure_held)
		work(ensure_held)
	end)
	return true
end

--- Runs `work` under the lock, shielded from cancellation. It gets a function that raises if the lock was lost.
function lock.hold(ctx: Context, root: string, claim: Claim, work: (ensure_held: () -> ()) -> ())
	local deadline = now() + WAIT_SECONDS
	while true do
		local status = lock.status(ctx, root)
		local done = ctx.shield(LEASE_SECONDS * 1000, function(): boolean
			if status and status.stale then
				take_over(ctx, root, status)
			end
			return (not status or status.stale ~= nil) and attempt(ctx, root, claim, work)
		end)
		if done then
			return
		elseif now() > deadline then
			local holder = if status then lock.describe(status) else "other writers"
			error(
				`timeout: the vault is locked by {holder}; try again, or remove {root}/{lock.PATH} if nothing is writing`,
				0
			)
		end
		ctx.sleep(math.random(10, 60))
	end
end

return lock
