--!strict
-- memory_recall: from a query to a packet of bounded size that explains each hit.

local corpus = require("./corpus")
local corrections = require("./corrections")
local json = require("@wrench/json")
local markers = require("./markers")
local path = require("@wrench/path")
local query = require("./query")
local rank = require("./rank")
local text = require("@wrench/text")
local time = require("@wrench/time")
local truncate = require("../truncate")
local vault = require("../vault/vault")

type Args = { query: string, force: boolean?, top: number?, cwd: string?, json: boolean? }

local MODE = "exact+bm25+metadata"
local MAX_PACKET = 4200
local MAX_QUERY = 4000
local CANDIDATES = 60
local LARGE_VAULT = 5000
local MIN_SNIPPET = 200
local MAX_SNIPPET = 760
local NOTES: { [string]: string } = { tombstone = " (withdrawn)", correction = " (correction)" }

--- Starts a little before the best sentence.
local function snippet(candidate: rank.Candidate, bytes: number): string
	local body = candidate.body
	local start = math.min(candidate.focus - bytes // 8, #body - bytes + 3)
	return truncate.to_line(if #body > bytes and start > 0 then `…{text.tail(body, #body - start)}` else body, bytes)
end

local function describe(candidate: rank.Candidate): any
	local about = candidate.about
	return {
		path = about.path,
		line = about.line,
		source_type = about.type,
		title = about.title,
		kind = about.kind,
		altered = about.altered,
		ids = about.ids,
		score = math.round(candidate.score * 100) / 100,
		reasons = candidate.labels,
		snippet = snippet(candidate, MIN_SNIPPET),
	}
end

local function block(number: number, hit: any): string
	local notes = (NOTES[hit.kind or ""] or "") .. if hit.altered then " (edited or cut since it was written)" else ""
	if hit.reasons[1] == "partly-superseded" then
		notes ..= " (partly superseded by a hit above)"
	end
	local all: { string } = hit.ids or {}
	local ids = if #all > 0 then ` id={table.concat(all, ",", 1, math.min(#all, 4))}` else ""
	local facts =
		truncate.to_bytes(`{hit.path}:{hit.line}{ids} score={hit.score} [{table.concat(hit.reasons, ", ")}]`, 1000)
	return `\n## {number}. {hit.title}{notes}\n{facts}\n> {hit.snippet}\n`
end

--- As many hits as fit with a short snippet. What room is left lengthens the snippets, best first.
local function fit(candidates: { rank.Candidate }, room: number): { any }
	local hits = json.array()
	for number, candidate in candidates do
		local hit = describe(candidate)
		local size = #block(number, hit)
		if size > room then
			break
		end
		hits[number] = hit
		room -= size
	end
	for number, hit in hits do
		room += #hit.snippet
		hit.snippet = snippet(candidates[number], math.min(room, MAX_SNIPPET))
		room -= #hit.snippet
	end
	return hits
end

--- Also puts the hits that fit into the report.
local function packet(root: string, source: string, report: any, candidates: { rank.Candidate }): string
	local trace = report.trace
	local function last_line(): string
		local counts = `files={trace.files} chunks={trace.chunks} candidates={trace.candidates}`
		return `\n{counts} selected={trace.selected} elapsed={trace.elapsed_ms}ms`
	end
	local output = `# [vault-cold-recall]\nquery: {truncate.to_line(source, 240)}\n`
		.. `trigger: {table.concat(report.reasons, ", ")}; mode={MODE}; vector=disabled; vault: {truncate.to_bytes(
			root,
			300
		)}\n`
	report.hits = fit(candidates, MAX_PACKET - #output - #last_line())
	trace.selected = #report.hits
	for number, hit in report.hits do
		output ..= block(number, hit)
	end
	return output .. (if trace.selected == 0 then "\nNothing matches.\n" else "") .. last_line()
end

--- The best candidates, and how many documents there are and matched.
local function search(ctx: Context, root: string, cwd: string, parsed: query.Query, top: number): any
	local words = parsed.words
	for _, date in parsed.dates do
		words = `{markers.date(date)} {words}`
	end
	local found, counts = corpus.search(ctx, root, words, CANDIDATES)
	-- Single characters match most notes, and scoring thousands of those is slow: a large vault uses them only at need.
	if parsed.characters ~= "" and (#found < CANDIDATES or counts.documents < LARGE_VAULT) then
		found, counts = corpus.search(ctx, root, `{words} {parsed.characters}`, CANDIDATES)
	end
	if #found == 0 then
		found = corpus.literal(ctx, root, parsed.folded)
	end
	local ranked = rank.order(ctx, found, parsed, root, cwd)
	return {
		best = corrections.apply(ctx, root, ranked, top, parsed.words),
		documents = counts.documents,
		matches = math.max(counts.matches, #found),
	}
end

local recall = {}

function recall.run(ctx: Context, config: vault.Config, args: Args, agent: Agent): (any, any)
	if text.trim(args.query) == "" or #args.query > MAX_QUERY then
		error(`invalid: query must have 1 to {MAX_QUERY} bytes; name the subject in a few words`, 0)
	end
	local parsed = query.parse(args.query)
	local triggered = #parsed.reasons > 0 and parsed.has_subject
	local report: any =
		{ trigger = triggered or args.force == true, reasons = json.array(parsed.reasons), hits = json.array() }
	if not report.trigger then
		local why = if #parsed.reasons == 0 then "does not refer to the past" else "names no subject"
		local output = `[vault-cold-recall: skipped] The query {why}. Set force to search anyway.`
		return if args.json then report else output, nil
	end

	local root = vault.root(ctx, config)
	report.reasons = if triggered then parsed.reasons else { "manual-force" }
	local started = time.now()
	local found, files = corpus.with_fresh_index(ctx, root, function(): any
		return search(ctx, root, path.join(agent.cwd, args.cwd or "."), parsed, args.top or 8)
	end)
	report.trace = {
		mode = MODE,
		vector = "disabled",
		files = files,
		chunks = found.documents,
		candidates = found.matches,
		selected = #found.best,
		elapsed_ms = math.round(time.now() - started),
	}
	local output = packet(root, args.query, report, found.best)
	return if args.json then report else output, { summary = `hits: {#report.hits}` }
end

return recall
