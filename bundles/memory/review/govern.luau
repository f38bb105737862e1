--!strict
-- memory_govern: what in the vault deserves a person's attention. It changes nothing.

local calendar = require("../vault/calendar")
local day = require("../vault/day")
local duplicates = require("./duplicates")
local finding = require("./finding")
local hash = require("@wrench/hash")
local health = require("./health")
local json = require("@wrench/json")
local rules = require("../vault/rules")
local text = require("@wrench/text")
local truncate = require("../truncate")
local vault = require("../vault/vault")

type Note = duplicates.Note
type Ranked = { category: string, severity: string, evidence: string }

--- What is gathered while the days are read, newest first.
type Survey = {
	findings: { finding.Finding },
	superseded: { [string]: boolean },
	ids: { [string]: boolean },
	references: { { id: string, place: string } },
	headings: { [string]: { file: string, place: string } },
	bodies: { [string]: string },
	notes: { Note },
}

local HEADING_DAYS = 60
local ARCHIVE_DAYS = 120
local MAX_HEADING = 180
local PROMOTE_AT = 3
local MAX_COMPARED = 3000
local MIN_BODY = 16
local MARKERS = {
	"冲突",
	"不一致",
	"改主意",
	"覆盖旧",
	"取代旧",
	"supersedes",
	"correction",
	"contradict",
	"inconsistent",
}
local RANKS: { [string]: number } = { high = 1, medium = 2, low = 3 }

--- Equal bodies are found across the whole vault; merely similar ones among the rules and the newest notes.
local function add_note(survey: Survey, place: string, body: string)
	local key = hash.sha256((string.gsub(text.fold(body), "%s+", " ")))
	if survey.bodies[key] and #body >= MIN_BODY then
		finding.add(survey.findings, "duplicate-content", place, `it says the same as {survey.bodies[key]}`)
	elseif #survey.notes < MAX_COMPARED then
		table.insert(survey.notes, { place = place, body = body })
	end
	survey.bodies[key] = survey.bodies[key] or place
end

local function check_rules(ctx: Context, survey: Survey, root: string)
	local lines: { [string]: number } = {}
	for _, rule in (rules.parse((vault.text(ctx, `{root}/{rules.PATH}`)))) do
		local place = `{rules.PATH}:{rule.line}`
		if lines[rule.id] then
			finding.add(survey.findings, "rule-duplicate-id", place, `line {lines[rule.id]} is rule {rule.id} too`)
		end
		if not rule.star and rule.count >= PROMOTE_AT then
			finding.add(survey.findings, "rule-promotion-review", place, `rule {rule.id} was cited {rule.count} times`)
		elseif not rule.star and rule.count == 0 then
			finding.add(survey.findings, "rule-zero-citation", place, `rule {rule.id} was never cited`)
		end
		lines[rule.id] = rule.line
		add_note(survey, place, rules.wording(rule))
	end
end

--- These have no budget, so the gate does not read them.
local function check_readable(ctx: Context, survey: Survey, root: string)
	for _, folder in { "memory/index", "projects" } do
		for file in vault.notes(ctx, root, folder) do
			if folder == "memory/index" or vault.is_toolmap(file) then
				local _, fault = vault.text(ctx, `{root}/{file}`)
				if fault then
					finding.add(survey.findings, "file-unreadable", file, fault)
				end
			end
		end
	end
end

local function check_heading(ctx: Context, survey: Survey, file: string, event: day.Event, age: number?)
	local place = `{file}:{event.line}`
	local folded = text.fold(event.title)
	if #event.title > MAX_HEADING then
		finding.add(
			survey.findings,
			"heading-over-budget",
			place,
			`the heading has {#event.title} bytes, for {MAX_HEADING}`
		)
	end
	for _, marker in MARKERS do
		if string.find(folded, marker, 1, true) then
			finding.add(survey.findings, "conflict-marker", place, truncate.to_bytes(event.title, MAX_HEADING))
			break
		end
	end
	if age and age <= HEADING_DAYS and (utf8.len(folded) or 0) >= 6 then
		local key = table.concat(ctx.index.tokens(folded))
		local other = survey.headings[key]
		if other and other.file ~= file then
			finding.add(survey.findings, "duplicate-heading", place, `{other.place} has the same heading`)
		end
		survey.headings[key] = other or { file = file, place = place }
	end
end

local function check_day(ctx: Context, survey: Survey, found: day.Day, age: number?)
	health.check_day(ctx, survey.findings, found, survey.superseded)
	for _, entry in found.entries do
		local place = `{found.raw_path}:{entry.line}`
		local is_void = survey.superseded[entry.id or ""]
		survey.ids[entry.id or ""] = true
		if entry.supersedes then
			table.insert(survey.references, { id = entry.supersedes :: string, place = place })
		end
		if entry.intact == false and not is_void then
			finding.add(survey.findings, "raw-altered", place, "the body no longer has its recorded hash")
		end
		if not entry.event and not entry.paraphrased and not is_void and entry.kind ~= "tombstone" then
			add_note(survey, place, entry.body)
		end
	end
	for _, event in found.events do
		local place = `{found.event_path}:{event.line}`
		check_heading(ctx, survey, found.event_path, event, age)
		if day.is_outdated(event, survey.superseded) then
			finding.add(survey.findings, "event-superseded", place, `entry {assert(event.ids)[1]} has been superseded`)
		else
			add_note(survey, place, event.body)
		end
	end
end

local function examine(ctx: Context, root: string, core_min: number): { any }
	local survey: Survey =
		{ findings = {}, superseded = {}, ids = {}, references = {}, headings = {}, bodies = {}, notes = {} }
	health.check_writes(ctx, survey.findings, root)
	health.check_files(ctx, survey.findings, root, core_min)
	check_readable(ctx, survey, root)
	check_rules(ctx, survey, root)

	local stems = day.list(ctx, root)
	local old = 0
	for index = #stems, 1, -1 do
		local age = calendar.age(stems[index])
		check_day(ctx, survey, day.read(ctx, root, stems[index]), age)
		old += if age and age > ARCHIVE_DAYS then 1 else 0
		-- A large vault would otherwise outlast the plugin's CPU budget.
		ctx.sleep(0)
	end
	if old > 0 then
		finding.add(survey.findings, "archive-review", "memory/events", `days older than {ARCHIVE_DAYS} days: {old}`)
	end
	for _, reference in survey.references do
		if not survey.ids[reference.id] then
			local detail = `it supersedes {truncate.to_line(reference.id, 64)}, which is not in the vault`
			finding.add(survey.findings, "supersedes-missing", reference.place, detail)
		end
	end
	duplicates.check(ctx, survey.findings, survey.notes)
	return survey.findings
end

local govern = {}

function govern.run(ctx: Context, config: vault.Config, args: { json: boolean?, maxItems: number? }, _: Agent): any
	local root = vault.root(ctx, config)
	local findings: { any } = examine(ctx, root, config.core_min)
	local categories: { [string]: number } = {}
	for _, found in findings do
		found.severity, found.suggested_action = finding.advice(found)
		found.automatic = false
		categories[found.category] = (categories[found.category] or 0) + 1
	end
	table.sort(findings :: { Ranked }, function(a: Ranked, b: Ranked): boolean
		if a.category == b.category then
			return a.evidence < b.evidence
		end
		return if a.severity == b.severity then a.category < b.category else RANKS[a.severity] < RANKS[b.severity]
	end)
	local shown = json.array(table.move(findings, 1, math.min(#findings, args.maxItems or 30), 1, {}))
	if args.json then
		local summary = {
			mode = "dry-run/read-only",
			vault = root,
			total = #findings,
			categories = categories,
			automatic_changes = 0,
		}
		return { summary = summary, candidates = shown }
	end

	local counts: { string } = {}
	for category, count in categories do
		table.insert(counts, `{category}={count}`)
	end
	table.sort(counts)
	local lines =
		{ `Review of {root}; nothing was changed. Findings: {#findings}, shown: {#shown}.`, table.concat(counts, " ") }
	for _, it in shown do
		table.insert(lines, `- [{it.severity}] {it.category} {it.evidence}: {it.detail}; {it.suggested_action}`)
	end
	return text.trim(table.concat(lines, "\n"))
end

return govern
