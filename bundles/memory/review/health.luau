--!strict
-- The checks that the gate, the hot package and governance share. None of them writes.

local day = require("../vault/day")
local journal = require("../write/journal")
local json = require("@wrench/json")
local lock = require("../write/lock")
local rules = require("../vault/rules")
local vault = require("../vault/vault")

export type Finding = { category: string, evidence: string, detail: string }

local RECOVER = "run memory_write with op recover"
local DISTIL = "distil them into the day's event file"

--- For each category, its severity and what to do.
local CATEGORIES: { [string]: { string } } = {
	["lock-corrupt"] = { "high", "remove it if nothing is writing; it is taken over after ten minutes" },
	["lock-stale"] = { "high", RECOVER },
	["transaction-corrupt"] = { "high", RECOVER },
	["transaction-pending"] = { "high", RECOVER },
	["rollback-failed"] = { "high", "compare the targets with the before-images in that folder" },
	["file-unreadable"] = { "high", "make it a readable UTF-8 file" },
	["raw-missing"] = { "medium", "record today's work with memory_write" },
	["raw-unrefined"] = { "medium", DISTIL },
	["raw-newer-than-event"] = { "medium", DISTIL },
	["raw-altered"] = { "medium", "check the text, and supersede the entry with a correction" },
	["supersedes-missing"] = { "medium", "find the entry that was meant, and supersede that" },
	["event-superseded"] = { "medium", "remove the event, or rewrite it under a new title" },
	["conflict-marker"] = { "medium", "check which version holds" },
	["conflict-content"] = { "medium", "check which holds, and supersede or edit the other" },
	["rule-promotion-review"] = { "medium", "consider giving it a star" },
	["rule-duplicate-id"] = { "medium", "renumber one" },
	["rule-malformed"] = { "medium", "start it like `12. ⏱×0 `, and add ⭐ if every session should see it" },
	["rules-core-stale"] = { "medium", RECOVER },
	["file-over-budget"] = { "medium", "shorten or split it" },
	["duplicate-heading"] = { "low", "merge them, or tell the headings apart" },
	["duplicate-content"] = { "low", "keep one" },
	["archive-review"] = { "low", "consider summarising them in memory/index/" },
	["heading-over-budget"] = { "low", "shorten it" },
	["rule-zero-citation"] = { "low", "consider retiring it" },
}

--- An entry counts as distilled when an event has this share of its words.
local COVERED = 0.5
local GATE_DAYS = 3

local health = {}

function health.add(findings: { Finding }, category: string, evidence: string, detail: string)
	table.insert(findings, { category = category, evidence = evidence, detail = detail })
end

function health.advice(finding: Finding): (string, string)
	return CATEGORIES[finding.category][1], CATEGORIES[finding.category][2]
end

function health.line(finding: Finding): string
	return `⚠️ {finding.evidence}: {finding.detail}; {CATEGORIES[finding.category][2]}`
end

function health.words(ctx: Context, content: string): ({ [string]: boolean }, number)
	local words: { [string]: boolean }, count = {}, 0
	for _, token in ctx.index.tokens(content) do
		count += if words[token] then 0 else 1
		words[token] = true
	end
	return words, count
end

local function is_paraphrased(ctx: Context, entry: any, events: { any }): boolean
	local words, count = health.words(ctx, `{entry.title}\n{entry.body}`)
	for _, event in events do
		event.words = event.words or health.words(ctx, `{event.title}\n{event.body}`)
		local shared = 0
		for word in words do
			shared += if event.words[word] then 1 else 0
		end
		if shared >= count * COVERED then
			return true
		end
	end
	return false
end

--- Judged by content, since git and sync tools change the times of files. Days must come newest first.
--- Marks the entries that an event gives in other words as `paraphrased`.
function health.check_day(ctx: Context, findings: { Finding }, found: any, superseded: { [string]: boolean })
	for file, fault in found.faults do
		health.add(findings, "file-unreadable", file, fault)
	end
	day.note_superseded(found.entries, superseded)
	local waiting: { any } = {}
	for _, entry in found.entries do
		local is_void = entry.kind == "tombstone" or superseded[entry.id or ""]
		entry.paraphrased = not entry.event and is_paraphrased(ctx, entry, found.events)
		if not entry.event and not entry.paraphrased and not is_void then
			table.insert(waiting, entry)
		end
	end
	if #waiting > 0 then
		local category = if #found.events == 0 then "raw-unrefined" else "raw-newer-than-event"
		local detail = `entries not yet distilled: {#waiting}, from "{vault.cut(waiting[1].title, 80)}" on`
		health.add(findings, category, `{found.raw_path}:{waiting[1].line}`, detail)
	end
end

local function check_size(ctx: Context, findings: { Finding }, root: string, file: string, lines: number, bytes: number)
	local content, fault = vault.text(ctx, `{root}/{file}`)
	local _, breaks = string.gsub(content, "\n", "")
	if fault then
		health.add(findings, "file-unreadable", file, fault)
	elseif breaks > lines or #content > bytes then
		health.add(findings, "file-over-budget", file, `{breaks} lines and {#content} bytes, for {lines} and {bytes}`)
	end
end

function health.check_files(ctx: Context, findings: { Finding }, root: string, core_min: number)
	check_size(ctx, findings, root, "memory/user_profile.md", math.huge, math.huge)
	check_size(ctx, findings, root, rules.PATH, 250, 32768)
	for file in vault.notes(ctx, root, "projects") do
		if not vault.is_toolmap(file) then
			check_size(ctx, findings, root, file, 300, 30720)
		end
	end
	local content = vault.text(ctx, `{root}/{rules.PATH}`)
	local _, malformed = rules.parse(content)
	if malformed then
		health.add(findings, "rule-malformed", `{rules.PATH}:{malformed}`, "this line is not read as a rule")
	end
	if content ~= "" and not rules.is_current(vault.text(ctx, `{root}/{rules.CORE_PATH}`), content, core_min) then
		health.add(findings, "rules-core-stale", rules.CORE_PATH, "it differs from the core rules of rules.md")
	end
end

function health.check_writes(ctx: Context, findings: { Finding }, root: string, newest: number?)
	local status = lock.status(ctx, root)
	if status and not status.owner then
		health.add(findings, "lock-corrupt", lock.PATH, "it is not a JSON object")
	elseif status and status.stale then
		health.add(findings, "lock-stale", lock.PATH, `left by {lock.describe(status)}: {status.stale}`)
	end
	local owner: any = if status and not status.stale then status.owner else nil
	local running = if type(owner) == "table" then (owner :: any).transaction_id else nil
	for _, record in journal.unfinished(journal.list(ctx, root, newest)) do
		local evidence = `{journal.PATH}/{record.id}/manifest.json`
		if record.state == "corrupt" then
			health.add(findings, "transaction-corrupt", evidence, "it cannot be parsed")
		elseif record.id ~= running then
			health.add(findings, "transaction-pending", evidence, `it stopped in the state {record.state}`)
		end
		local failure = record.manifest and record.manifest.rollback_error
		if record.state == "recovery_required" or (failure and failure ~= json.null) then
			health.add(findings, "rollback-failed", evidence, "its changes could not be taken back")
		end
	end
end

--- With `newest`, only that many transactions are looked at.
function health.opening(ctx: Context, root: string, core_min: number, newest: number?): { Finding }
	local findings: { Finding }, superseded = {}, {}
	health.check_writes(ctx, findings, root, newest)
	local stems, checked = day.list(ctx, root), 0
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
