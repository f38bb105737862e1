--!strict
-- memory_gate: a check of the vault at the start or the end of work.

local calendar = require("../vault/calendar")
local day = require("../vault/day")
local finding = require("./finding")
local health = require("./health")
local lock = require("../write/lock")
local vault = require("../vault/vault")

local MAX_REMINDERS = 8

local gate = {}

function gate.run(
	ctx: Context,
	config: vault.Config,
	args: { closing: boolean?, expectWrite: boolean? },
	_: Agent
): (string, any)
	local root = vault.root(ctx, config)
	local findings = health.quick_check(ctx, root, config.core_min)
	if args.expectWrite then
		local today = day.read(ctx, root, calendar.today())
		if #today.entries == 0 then
			finding.add(findings, "raw-missing", today.raw_path, "nothing has been recorded today")
		end
	end

	local lines: { string } = {}
	for index, found in findings do
		lines[index] = finding.line(found)
	end
	local key = `reminders-1:{root}`
	if args.closing or args.expectWrite then
		ctx.store.set(key, if #lines > 0 then table.move(lines, 1, math.min(#lines, MAX_REMINDERS), 1, {}) else nil)
	else
		for _, line in ctx.store.get(key) or {} do
			if not table.find(lines, line) then
				table.insert(lines, `The last closing check said: {string.gsub(line, "^%S+ ", "")}`)
			end
		end
	end

	local status = lock.status(ctx, root)
	if not status then
		table.insert(lines, "✅ the lock is free")
	elseif status.owner and not status.stale then
		table.insert(lines, `✅ the lock is held by {lock.describe(status)}`)
	end
	if #findings == 0 then
		table.insert(lines, "✅ recent entries are distilled, files are within budget, and no write is unfinished")
	end
	local state = if ctx.fs.stat(root) then "" else " (made by the first write)"
	return `Vault: {root}{state}\n{table.concat(lines, "\n")}`, { error = #findings > 0, warnings = #findings }
end

return gate
