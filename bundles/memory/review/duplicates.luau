--!strict
-- Finds notes that say the same thing, or nearly the same thing with other figures or a negation.

local finding = require("./finding")
local text = require("@wrench/text")
local word_set = require("./word_set")

export type Note = { place: string, body: string }

type Digest = { note: Note, words: { [string]: boolean }, count: number, claim: string }

--- The share of their words that two notes must have in common.
local MIN_SIMILARITY = 0.7
--- A word in more notes than this does not suggest a pair, which keeps the work linear.
local MAX_NOTES_PER_WORD = 20
local MIN_WORDS = 3
local NEGATIONS = { "%f[%w]not%f[%W]", "n't", "%f[%w]never%f[%W]", "%f[%w]no%f[%W]", "不", "禁止", "没有", "勿" }

local function digest(ctx: Context, note: Note): Digest
	local folded = text.fold(note.body)
	local figures = {}
	for figure in string.gmatch(folded, "%d+") do
		table.insert(figures, figure)
	end
	local wording = string.gsub(folded, "%d+", " ")
	local negated = false
	for _, negation in NEGATIONS do
		local without, count = string.gsub(wording, negation, "")
		wording = without
		negated = negated or count > 0
	end
	local own, count = word_set.of(ctx, wording)
	return { note = note, words = own, count = count, claim = `{table.concat(figures, " ")} {negated}` }
end

local function similarity(a: Digest, b: Digest): number
	local shared = word_set.shared(a.words, b.words)
	return shared / (a.count + b.count - shared)
end

--- The earlier notes that hold a good part of this one's rarer words. Also files it under those words.
local function candidate_matches(notes_by_word: { [string]: { Digest } }, own: Digest): { Digest }
	local shared: { [Digest]: number } = {}
	local rare = 0
	for word in own.words do
		local others = notes_by_word[word] or {}
		notes_by_word[word] = others
		if #others < MAX_NOTES_PER_WORD then
			rare += 1
			for _, other in others do
				shared[other] = (shared[other] or 0) + 1
			end
			table.insert(others, own)
		end
	end
	local found: { Digest } = {}
	for other, count in shared do
		if count >= rare / 4 then
			table.insert(found, other)
		end
	end
	table.sort(found, function(a: Digest, b: Digest): boolean
		return a.note.place < b.note.place
	end)
	return found
end

local duplicates = {}

--- Adds a finding for each note that is like an earlier one in the list.
function duplicates.check(ctx: Context, findings: { finding.Finding }, notes: { Note })
	local notes_by_word: { [string]: { Digest } } = {}
	for index, note in notes do
		local own = digest(ctx, note)
		if own.count < MIN_WORDS then
			continue
		end
		local best: Digest? = nil
		local most = MIN_SIMILARITY
		for _, other in candidate_matches(notes_by_word, own) do
			local share = similarity(own, other)
			if share >= most then
				best = other
				most = share
			end
		end
		if best and best.claim == own.claim then
			finding.add(findings, "duplicate-content", note.place, `it says much the same as {best.note.place}`)
		elseif best then
			finding.add(
				findings,
				"conflict-content",
				note.place,
				`it is like {best.note.place}, but for a figure or a negation`
			)
		end
		if index % 100 == 0 then
			ctx.sleep(0)
		end
	end
end

return duplicates
