--!strict
-- The hot package: what a session should know from its first step, within a budget of bytes.

local calendar = require("./vault/calendar")
local day = require("./vault/day")
local finding = require("./review/finding")
local health = require("./review/health")
local instruction_size = require("./review/instruction_size")
local path = require("@wrench/path")
local rules = require("./vault/rules")
local text = require("@wrench/text")
local truncate = require("./truncate")
local vault = require("./vault/vault")

type Rule = rules.Rule

--- `fill` makes the part's text in at most that many bytes.
type Part = { heading: string, cap: number, fill: (bytes: number) -> string }

local RECENT_DAYS = 14
local DAYS_SHOWN = 3
local TITLES_A_DAY = 6
local BYTES_A_DAY = 480
local MAX_TITLE = 180
local NOTE_START = 700
local GAP = "\n[…]\n"
local MAX_NAME = 64
--- dsh-memory-system never prunes its transactions, so each turn could wait for thousands of manifests. Every write
--- settles those before it, so an unfinished one is among the last.
local NEWEST_TRANSACTIONS = 20

local function start_of(content: string): (number) -> string
	return function(bytes: number): string
		return truncate.to_bytes(text.trim(content), bytes)
	end
end

--- A project note opens with what the project is, and ends with the latest news.
local function both_ends(content: string): (number) -> string
	return function(bytes: number): string
		if #content <= bytes or bytes < 100 then
			return truncate.to_bytes(content, bytes)
		end
		local start = text.head(content, math.min(NOTE_START, bytes // 3))
		return start .. GAP .. text.tail(content, bytes - #start - #GAP)
	end
end

local function best_rules(core: { Rule }): (number) -> string
	local ranked: { Rule } = table.clone(core)
	table.sort(ranked, function(a: Rule, b: Rule): boolean
		if a.star ~= b.star then
			return a.star
		end
		return if a.count ~= b.count then a.count > b.count else a.line < b.line
	end)
	return function(bytes: number): string
		local chosen: { Rule } = {}
		local left = bytes - 40
		for _, rule in ranked do
			local cost = #rule.text + #rule.section + 12
			if cost <= left then
				table.insert(chosen, rule)
				left -= cost
			end
		end
		table.sort(chosen, function(a: Rule, b: Rule): boolean
			return a.line < b.line
		end)
		local listing = `{#chosen} of {#core} core rules.\n\n{rules.render(chosen, "###")}`
		return if #core == 0 then "" else truncate.to_bytes(text.trim(listing), bytes)
	end
end

local function titles_of(found: day.Day, superseded: { [string]: boolean }): { string }
	local titles: { string } = {}
	for _, event in found.events do
		if event.level == 2 and not day.is_outdated(event, superseded) then
			table.insert(titles, `- {truncate.to_bytes(event.title, MAX_TITLE)}`)
		end
	end
	for _, entry in found.entries do
		local id: string = entry.id or ""
		if not entry.event and not superseded[id] then
			table.insert(titles, `- {truncate.to_bytes(entry.title, MAX_TITLE)} (raw {entry.kind or "note"})`)
		end
	end
	return titles
end

local function recent_events(ctx: Context, root: string): string
	local stems = day.list(ctx, root)
	local blocks: { string } = {}
	local superseded: { [string]: boolean } = {}
	-- Newest first, so that a correction is known before what it supersedes.
	for index = #stems, 1, -1 do
		local age = calendar.age(stems[index])
		if #blocks == DAYS_SHOWN then
			break
		elseif not age or age >= RECENT_DAYS then
			continue
		end
		local found = day.read(ctx, root, stems[index])
		day.collect_superseded(found.entries, superseded)
		local titles = titles_of(found, superseded)
		local first = #titles + 1
		local size = 0
		while first > math.max(1, #titles - TITLES_A_DAY + 1) and size + #titles[first - 1] < BYTES_A_DAY do
			first -= 1
			size += #titles[first] + 1
		end
		if #titles > 0 and age >= 0 then
			local omitted = if first > 1 then ` ({first - 1} earlier left out)` else ""
			table.insert(blocks, `### {stems[index]}{omitted}\n{table.concat(titles, "\n", first)}`)
		end
	end
	return table.concat(blocks, "\n")
end

local function project_part(ctx: Context, root: string, name: string): Part
	local note = `projects/{name}/{name}.md`
	local toolmaps = ""
	for _, entry in vault.list(ctx, `{root}/projects/{name}`) do
		if text.fold(entry.name) == text.fold(`{name}.md`) then
			note = `projects/{name}/{entry.name}`
		elseif vault.is_note(entry) and vault.is_toolmap(entry.name) then
			toolmaps ..= `; tools in {entry.name}`
		end
	end
	local content = text.trim((vault.text(ctx, `{root}/{note}`)))
	local fill = both_ends(if content == "" then "There is no note yet." else content)
	return { heading = truncate.to_bytes(`Project ({note}{toolmaps})`, 200), cap = 2500, fill = fill }
end

local function gather(ctx: Context, config: vault.Config, root: string, cwd: string, project: string?): { Part }
	local checks: { string } = {}
	for _, found in health.quick_check(ctx, root, config.core_min, NEWEST_TRANSACTIONS) do
		checks[#checks + 1] = finding.line(found)
	end
	checks[#checks + 1] = instruction_size.report(ctx, cwd)
	local core = rules.core((rules.parse((vault.text(ctx, `{root}/{rules.PATH}`)))), config.core_min)
	local profile = vault.text(ctx, `{root}/memory/user_profile.md`)
	local parts: { Part } = {
		{ heading = "Checks", cap = 1700, fill = start_of(table.concat(checks, "\n")) },
		{ heading = "Profile (memory/user_profile.md)", cap = 2300, fill = start_of(profile) },
		{ heading = `Core rules ({rules.PATH})`, cap = 4300, fill = best_rules(core) },
		{ heading = "Recent events (memory/events/)", cap = 2100, fill = start_of(recent_events(ctx, root)) },
	}
	if project then
		table.insert(parts, 4, project_part(ctx, root, project))
	end
	return parts
end

--- In a new vault, nothing else tells the model which file outlasts a fortnight, or what a rule looks like.
local function usage_footer(project: string): string
	local name = if project == "" or #project > MAX_NAME then "NAME" else project
	return "\n\n## More\nmemory_recall searches these files, memory/events/ and memory/index/. "
		.. "memory_write keeps what the user wants remembered: a fact or decision with op raw; what every session needs "
		.. `with op replace (read the file first), in memory/user_profile.md, projects/{name}/{name}.md or {rules.PATH}. `
		.. "A rule is a line such as `1. ⏱×0 ⭐ Never force-push.`, and the star brings it here."
end

local hot_package = {}

function hot_package.build(
	ctx: Context,
	config: vault.Config,
	args: { cwd: string?, maxBytes: number? },
	agent: Agent
): string
	local root = vault.root(ctx, config)
	local cwd = path.join(agent.cwd, args.cwd or ".")
	local budget = args.maxBytes or config.hot_bytes
	local head = `# [vault-bootstrap]\nNotes from the user's memory vault, {truncate.to_bytes(root, 300)}, `
		.. `for {truncate.to_bytes(cwd, 300)}, in at most {budget} bytes. There is no need to read their files again.`
	local project = vault.project(ctx, root, cwd)
	local foot = usage_footer(project or path.basename(cwd))

	-- When room is short, every part shrinks by the same share, so that none is lost off the end.
	local parts = gather(ctx, config, root, cwd, project)
	local room = budget - #head - #foot
	local wanted = 0
	local texts: { string } = {}
	for index, part in parts do
		texts[index] = part.fill(part.cap)
		wanted += #texts[index]
		room -= #`\n\n## {part.heading}\n`
	end
	for index, part in parts do
		local content = if wanted <= room
			then texts[index]
			else part.fill(math.max(3, #texts[index] * room // wanted - 3))
		if content ~= "" then
			head ..= `\n\n## {part.heading}\n{content}`
		end
	end
	return head .. foot
end

return hot_package
