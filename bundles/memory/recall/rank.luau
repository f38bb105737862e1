--!strict
-- Orders what the index found. Each addition to a score leaves a label that says why.

local calendar = require("../vault/calendar")
local chunks = require("./chunks")
local queries = require("./query")
local text = require("@wrench/text")
local vault = require("../vault/vault")

--- `focus` is the byte of `body` at which its best sentence starts.
export type Candidate = {
	about: chunks.Metadata,
	body: string,
	score: number,
	labels: { string },
	focus: number,
	bm25: number,
}

type Query = queries.Query
type Set = { [string]: boolean }

local SOURCE_BONUS: { [string]: number } =
	{ rules = 0.8, project = 0.65, profile = 0.5, toolmap = 0.5, index = 0.35, event = 0.15, raw = 0.1 }
--- How many of the best candidates are read sentence by sentence.
local PROXIMITY_CANDIDATES = 20
local SHORT_NOTE_BYTES = 400
--- A short note gets this share of a short neighbour's BM25.
local NEIGHBOUR_SHARE = 0.3
local SENTENCE_ENDINGS = { ". ", "! ", "? ", "\n", "。", "！", "？" }

local function add(candidate: Candidate, bonus: number, label: string)
	if bonus > 0 then
		candidate.score += bonus
		table.insert(candidate.labels, label)
	end
end

--- Many times as fast as `string.gsub`, which tries its pattern at each byte.
local function replace(content: string, old: string, new: string): string
	return table.concat(string.split(content, old), new)
end

--- The query's terms that occur in a text, and how many they are.
local function terms_in(ctx: Context, content: string, terms: Set): (Set, number)
	local found: Set = {}
	local count = 0
	for _, token in if string.find(content, "%S") then ctx.index.tokens(content) else {} :: { string } do
		if terms[token] and not found[token] then
			found[token] = true
			count = count + 1
		end
	end
	return found, count
end

local function add_matches(ctx: Context, candidate: Candidate, query: Query, terms: Set)
	local about = candidate.about
	if (utf8.len(query.folded) or 0) >= 2 then
		for _, label in { "exact-body", "exact-title" } do
			local content: string = if label == "exact-title" then about.title else candidate.body
			local is_exact = string.find(replace(text.fold(content), "\n", " "), query.folded, 1, true)
			add(candidate, if not is_exact then 0 elseif label == "exact-title" then 5 else 4, label)
		end
	end
	local _, in_title = terms_in(ctx, about.title, terms)
	add(candidate, math.min(3, 0.45 * in_title), `title-token×{in_title}`)
	local below = string.match(about.path, "^projects/(.*)%.md$")
	if below then
		local _, in_path = terms_in(ctx, below, terms)
		add(candidate, math.min(1.5, 0.35 * in_path), `path-token×{in_path}`)
	end
end

local function add_metadata(candidate: Candidate, query: Query, project: string?)
	local about = candidate.about
	add(candidate, SOURCE_BONUS[about.type], `source={about.type}`)
	if project and string.match(about.path, "^projects/([^/]+)/") == project then
		add(candidate, 1.2, "cwd-project")
	end
	local age = if about.type == "event" or about.type == "raw" then calendar.age(about.path) else nil
	if age then
		local recency = math.round(60 * math.exp(-math.max(0, age) / 30)) / 100
		add(candidate, recency, `recency={recency}`)
		for _, date in query.dates do
			add(candidate, if string.find(about.path, date, 1, true) then 4 else 0, `date={date}`)
		end
	end
end

--- A short note of a day often answers or continues the one beside it, and does not repeat its words.
local function add_neighbours(candidates: { Candidate })
	local scores: { [string]: number } = {}
	local function key(candidate: Candidate, offset: number): string
		return `{candidate.about.path}:{candidate.about.position + offset}`
	end
	for _, candidate in candidates do
		if
			#candidate.body <= SHORT_NOTE_BYTES and (candidate.about.type == "event" or candidate.about.type == "raw")
		then
			scores[key(candidate, 0)] = candidate.bm25
		end
	end
	for _, candidate in candidates do
		if scores[key(candidate, 0)] then
			local bonus = NEIGHBOUR_SHARE * math.max(scores[key(candidate, -1)] or 0, scores[key(candidate, 1)] or 0)
			add(candidate, math.round(bonus * 100) / 100, string.format("neighbour=%.2f", bonus))
		end
	end
end

local function sentences_of(body: string): { string }
	local marked = body
	for _, ending in SENTENCE_ENDINGS do
		marked = replace(marked, ending, `{ending}\0`)
	end
	return string.split(marked, "\0")
end

--- BM25 does not see whether the terms stand together. This rewards the share of the query that one sentence holds,
--- and weighs each term by how well it tells these candidates apart.
local function add_proximity(ctx: Context, candidates: { Candidate }, terms: Set, characters: { string })
	local count = math.min(#candidates, PROXIMITY_CANDIDATES)
	local document_frequency: { [string]: number } = {}
	local readings: { { { start: number, terms: Set } } } = {}
	for index = 1, count do
		local start = 1
		local all: Set = {}
		readings[index] = {}
		for _, sentence in sentences_of(candidates[index].body) do
			local found = terms_in(ctx, sentence, terms)
			for _, character in characters do
				found[character] = string.find(sentence, character, 1, true) ~= nil or nil
			end
			table.insert(readings[index], { start = start, terms = found })
			start += #sentence
			for term in found do
				document_frequency[term] = (document_frequency[term] or 0) + if all[term] then 0 else 1
				all[term] = true
			end
		end
	end

	local function weight(set: { [string]: any }): number
		local sum = 0
		for term in set do
			sum += math.log(1 + count / document_frequency[term])
		end
		return sum
	end
	local whole = weight(document_frequency)
	for index, reading in readings do
		local candidate = candidates[index]
		local best = 0
		for _, sentence in reading do
			local share = weight(sentence.terms) / whole
			if share > best then
				best = share
				candidate.focus = sentence.start
			end
		end
		add(candidate, best * (1 + candidate.bm25 / 2), string.format("sentence=%.2f", best))
	end
end

local function sort(candidates: { Candidate })
	table.sort(candidates, function(a: Candidate, b: Candidate): boolean
		if a.score ~= b.score then
			return a.score > b.score
		end
		-- Among equals, the later note is the likelier to hold.
		return if a.about.path ~= b.about.path then a.about.path > b.about.path else a.about.line > b.about.line
	end)
end

local rank = {}

function rank.order(ctx: Context, hits: { Hit }, query: Query, root: string, cwd: string): { Candidate }
	local terms: Set = {}
	local candidates: { Candidate } = {}
	for _, token in ctx.index.tokens(query.words) do
		terms[token] = true
	end
	local project: string? = nil
	for _, hit in hits do
		-- Finding the project takes a listing, and matters only to a hit in one.
		if string.find(hit.source, "^projects/") then
			project = vault.project(ctx, root, cwd)
			break
		end
	end
	for _, hit in hits do
		local first_break = string.find(hit.text, "\n", 1, true)
		if first_break then
			local body = string.sub(hit.text, first_break + 1)
			local labels = { string.format("bm25=%.2f", hit.score) }
			local candidate: Candidate =
				{ about = hit.data, body = body, score = hit.score, bm25 = hit.score, labels = labels, focus = 1 }
			add_matches(ctx, candidate, query, terms)
			add_metadata(candidate, query, project)
			table.insert(candidates, candidate)
		end
	end
	add_neighbours(candidates)
	sort(candidates)
	add_proximity(ctx, candidates, terms, ctx.index.tokens(query.characters))
	sort(candidates)
	return candidates
end

return rank
