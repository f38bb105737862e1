--!strict
-- The vault's lock file, which dsh-memory-system honours too.

local brief = require("../brief")
local hash = require("@wrench/hash")
local journal = require("./journal")
local json = require("@wrench/json")
local process = require("./process")
local vault = require("../vault/vault")

export type Claim = { holder: string, purpose: string, transaction_id: string, targets: { string } }

--- `stale` is why the lock may be taken over. A lock that is not a JSON object has no `owner`.
export type Status = { bytes: string, owner: any, stale: string? }

local SCHEMA = "dsh-vault-lock-v2"
--- Seconds.
local LEASE, HEARTBEAT, PATIENCE, ABANDONED = 30, 5, 15, 600

local now: () -> number = journal.now

local lock = {}

lock.PATH = "memory/.vault.lock"

local function staleness(ctx: Context, owner: any, modified: number): string?
	if not owner then
		return if now() - modified >= ABANDONED then "corrupt-lock" else nil
	elseif owner.schema ~= SCHEMA then
		local since = tonumber(owner.at) or tonumber(owner.acquired_at) or modified
		return if now() - since >= ABANDONED then "legacy-stale" else nil
	end
	local gone, start = process.probe(ctx, owner.pid)
	if gone then
		return "owner-process-dead"
	elseif start and type(owner.process_start) == "string" and start ~= owner.process_start then
		return "owner-pid-reused"
	end
	local expired = now() > (tonumber(owner.lease_until) or 0)
		and now() - (tonumber(owner.heartbeat_at) or modified) > (tonumber(owner.lease_seconds) or LEASE)
	return if expired then "lease-expired" else nil
end

--- nil if the lock is free.
function lock.status(ctx: Context, root: string): Status?
	local bytes = vault.bytes(ctx, `{root}/{lock.PATH}`)
	local stat = ctx.fs.stat(`{root}/{lock.PATH}`)
	if not bytes or not stat then
		return nil
	end
	local ok, decoded = pcall(json.decode, bytes)
	local owner = if ok and type(decoded) == "table" and string.find(bytes, "^[^%[]*{") then decoded else nil
	return { bytes = bytes, owner = owner, stale = staleness(ctx, owner, stat.modified / 1000) }
end

function lock.describe(status: Status): string
	local owner = status.owner
	return if owner
		then brief.one_line(`{owner.holder} (pid {owner.pid}, {owner.purpose})`, 200)
		else "a lock file that cannot be parsed"
end

local function take_over(ctx: Context, root: string, status: Status)
	local file, folder = `{root}/{lock.PATH}`, `{root}/{journal.PATH}/recoveries`
	-- Without this, two writers could both find the lock stale, and the slower remove the new lock of the faster.
	local unlock = ctx.fs.lock(`{folder}/.takeover`)
	local ok, failure = pcall(function(): any
		if vault.bytes(ctx, file) == status.bytes then
			ctx.fs.remove(file)
			local record = {
				schema = "dsh-vault-lock-recovery-v1",
				at = now(),
				reason = status.stale,
				previous = status.owner or {},
			}
			ctx.fs.write(
				`{folder}/lock-{now() // 1}-{process.unique(ctx)}.json`,
				`{json.encode(record, { indent = true })}\n`
			)
		end
		return nil
	end)
	unlock()
	if not ok then
		error(failure, 0)
	end
end

--- One attempt. Returns false, and does no work, if another writer has the lock.
local function attempt(ctx: Context, root: string, claim: Claim, work: (check: () -> ()) -> ()): boolean
	local file, pid = `{root}/{lock.PATH}`, process.pid(ctx)
	local _, start = process.probe(ctx, pid)
	local owner: any = table.clone(claim)
	owner.schema, owner.token, owner.lease_seconds, owner.acquired_at = SCHEMA, process.unique(ctx), LEASE, now()
	owner.pid, owner.process_start = pid or json.null, start or json.null

	local function stamp(options: WriteOptions)
		owner.heartbeat_at, owner.lease_until = now(), now() + LEASE
		ctx.fs.write(file, json.encode(owner), options)
	end
	--- The file's bytes, while it is ours.
	local function held(): string?
		local bytes = vault.bytes(ctx, file)
		return if bytes and string.find(bytes, owner.token, 1, true) then bytes else nil
	end
	-- The work calls this too, since a timer cannot fire while a slow disk holds up the thread.
	local function check()
		local bytes = held() or error("conflict: another writer took over the vault's lock; try again", 0)
		if now() - owner.heartbeat_at >= HEARTBEAT then
			stamp({ sync = true, if_hash = hash.sha256(bytes) })
		end
	end

	local made, refusal: any = pcall(stamp :: any, { mode = "create", sync = true })
	if not made then
		return if string.find(refusal, "exists:", 1, true) then false else error(refusal, 0)
	end
	local stop = ctx.every(1000, check)
	local ok, failure: any = pcall(work :: any, check)
	stop()
	if held() then
		ctx.fs.remove(file)
	end
	return if ok then true else error(failure, 0)
end

--- Runs `work` under the lock, shielded from cancellation. It gets a function that raises if the lock was lost.
function lock.hold(ctx: Context, root: string, claim: Claim, work: (check: () -> ()) -> ())
	local deadline = now() + PATIENCE
	while true do
		local status = lock.status(ctx, root)
		local done = ctx.shield(LEASE * 1000, function(): boolean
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
