--!strict
-- The checks that the gate, the hot package and governance share. None of them writes.

local day = require("../vault/day")
local finding = require("./finding")
local journal = require("../write/journal")
local json = require("@wrench/json")
local lock = require("../write/lock")
local rules = require("../vault/rules")
local truncate = require("../truncate")
local vault = require("../vault/vault")
local word_set = require("./word_set")

type Finding = finding.Finding

--- An entry counts as distilled when an event has this share of its words.
local MIN_COVERAGE = 0.5
local GATE_DAYS = 3

local health = {}

local function is_paraphrased(ctx: Context, entry: day.Entry, events: { day.Event }): boolean
	local own, count = word_set.of(ctx, `{entry.title}\n{entry.body}`)
	for _, event in events do
		local event_words = event.words or word_set.of(ctx, `{event.title}\n{event.body}`)
		event.words = event_words
		if word_set.shared(own, event_words) >= count * MIN_COVERAGE then
			return true
		end
	end
	return false
end

--- Judged by content, since git and sync tools change the times of files. Days must come newest first.
--- Marks the entries that an event gives in other words as `paraphrased`.
function health.check_day(ctx: Context, findings: { Finding }, found: day.Day, superseded: { [string]: boolean })
	for file, fault in found.faults do
		finding.add(findings, "file-unreadable", file, fault)
	end
	day.collect_superseded(found.entries, superseded)
	local undistilled: { day.Entry } = {}
	for _, entry in found.entries do
		local is_void = entry.kind == "tombstone" or superseded[entry.id or ""]
		entry.paraphrased = not entry.event and is_paraphrased(ctx, entry, found.events)
		if not entry.event and not entry.paraphrased and not is_void then
			table.insert(undistilled, entry)
		end
	end
	if #undistilled > 0 then
		local category = if #found.events == 0 then "raw-unrefined" else "raw-newer-than-event"
		local detail =
			`entries not yet distilled: {#undistilled}, from "{truncate.to_bytes(undistilled[1].title, 80)}" on`
		finding.add(findings, category, `{found.raw_path}:{undistilled[1].line}`, detail)
	end
end

--- Returns the file's text.
local function check_size(ctx: Context, findings: { Finding }, root: string, file: string, lines: number, bytes: number)
	local content, fault = vault.text(ctx, `{root}/{file}`)
	local _, breaks = string.gsub(content, "\n", "")
	if fault then
		finding.add(findings, "file-unreadable", file, fault)
	elseif breaks > lines or #content > bytes then
		finding.add(findings, "file-over-budget", file, `{breaks} lines and {#content} bytes, for {lines} and {bytes}`)
	end
	return content
end

function health.check_files(ctx: Context, findings: { Finding }, root: string, core_min: number)
	check_size(ctx, findings, root, "memory/user_profile.md", math.huge, math.huge)
	local content = check_size(ctx, findings, root, rules.PATH, 250, 32768)
	for file in vault.notes(ctx, root, "projects") do
		if not vault.is_toolmap(file) then
			check_size(ctx, findings, root, file, 300, 30720)
		end
	end
	local _, malformed = rules.parse(content)
	if malformed then
		finding.add(findings, "rule-malformed", `{rules.PATH}:{malformed}`, "this line is not read as a rule")
	end
	if content ~= "" and not rules.is_current(vault.text(ctx, `{root}/{rules.CORE_PATH}`), content, core_min) then
		finding.add(findings, "rules-core-stale", rules.CORE_PATH, "it differs from the core rules of rules.md")
	end
end

function health.check_writes(ctx: Context, findings: { Finding }, root: string, newest: number?)
	local status = lock.status(ctx, root)
	if status and not status.owner then
		finding.add(findings, "lock-corrupt", lock.PATH, "it is not a JSON object")
	elseif status and status.stale then
		finding.add(findings, "lock-stale", lock.PATH, `left by {lock.describe(status)}: {status.stale}`)
	end
	local owner: any = if status and not status.stale then status.owner else nil
	local running = if type(owner) == "table" then (owner :: any).transaction_id else nil
	for _, record in journal.unfinished(journal.list(ctx, root, newest)) do
		local evidence = `{journal.PATH}/{record.id}/manifest.json`
		if record.state == "corrupt" then
			finding.add(findings, "transaction-corrupt", evidence, "it cannot be parsed")
		elseif record.id ~= running then
			finding.add(findings, "transaction-pending", evidence, `it stopped in the state {record.state}`)
		end
		local failure = record.manifest and record.manifest.rollback_error
		if record.state == "recovery_required" or (failure and failure ~= json.null) then
			finding.add(findings, "rollback-failed", evidence, "its changes could not be taken back")
		end
	end
end

--- With `newest`, only that many transactions are looked at.
function health.quick_check(ctx: Context, root: string, core_min: number, newest: number?): { Finding }
	local findings: { Finding } = {}
	local superseded: { [string]: boolean } = {}
	health.check_writes(ctx, findings, root, newest)
	local stems = day.list(ctx, root)
	local checked = 0
	for index = #stems, 1, -1 do
		if checked == GATE_DAYS then
			break
		elseif ctx.fs.stat(`{root}/memory/events/{stems[index]}.raw.md`) then
			health.check_day(ctx, findings, day.read(ctx, root, stems[index]), superseded)
			checked += 1
		end
	end
	health.check_files(ctx, findings, root, core_min)
	return findings
end

return health
