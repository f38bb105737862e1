--!strict
-- Puts a correction or tombstone in the place of what it supersedes, even if it has none of the query's words.

local chunks = require("./chunks")
local corpus = require("./corpus")
local day = require("../vault/day")
local markers = require("./markers")
local path = require("@wrench/path")
local rank = require("./rank")
local vault = require("../vault/vault")

type Candidate = rank.Candidate
type Link = { supersedes: string, ts: number, about: any, body: string }

--- The index takes 200 terms in a query.
local BATCH = 200
--- Most recalls need no more candidates than this, so successors are looked up for that many at a time.
local LOOK_AHEAD = 12

local function ids_of(about: chunks.Metadata): { string }
	return about.ids or {}
end

--- For each id of the candidates, and of their successors in turn, the newest entry that supersedes it.
local function find_links(ctx: Context, root: string, candidates: { Candidate }): { [string]: Link }
	local links: { [string]: Link } = {}
	local asked: { [string]: boolean } = {}
	local queue: { string } = {}
	local function ask(about: chunks.Metadata)
		for _, id in ids_of(about) do
			if not asked[id] then
				asked[id] = true
				queue[#queue + 1] = markers.successor(id)
			end
		end
	end
	for _, candidate in candidates do
		ask(candidate.about)
	end
	local done = 0
	while done < #queue do
		local last = math.min(#queue, done + BATCH)
		local hits = corpus.search(ctx, root, table.concat(queue, " ", done + 1, last), 1000)
		done = last
		for _, hit in hits do
			local link: Link = hit.data
			if link.supersedes and (not links[link.supersedes] or links[link.supersedes].ts <= link.ts) then
				links[link.supersedes] = link
				ask(link.about)
			end
		end
	end
	return links
end

local function latest(links: { [string]: Link }, id: string): Link?
	local link = links[id]
	local passed = { [id] = true }
	-- Only an edit by hand can make a loop.
	while link and links[link.about.ids[1]] and not passed[link.about.ids[1]] do
		passed[link.about.ids[1]] = true
		link = links[link.about.ids[1]]
	end
	return link
end

--- Whether an event has a word of the query that is in none of its entries, nor in `successors`.
local function says_more(ctx: Context, root: string, event: Candidate, successors: string, words: string): boolean
	local known = successors
	local only_here: { [string]: boolean } = {}
	for _, entry in day.read(ctx, root, vault.stem(path.basename(event.about.path))).entries do
		if table.find(ids_of(event.about), entry.id :: string) then
			known ..= `\n{entry.title}\n{entry.body}`
		end
	end
	for _, token in ctx.index.tokens(event.body) do
		only_here[token] = true
	end
	for _, token in ctx.index.tokens(known) do
		only_here[token] = nil
	end
	for _, token in ctx.index.tokens(words) do
		if only_here[token] then
			return true
		end
	end
	return false
end

local corrections = {}

--- Returns the first `top` that still hold, in order.
function corrections.apply(
	ctx: Context,
	root: string,
	candidates: { Candidate },
	top: number,
	words: string
): { Candidate }
	local links: { [string]: Link } = {}
	local chosen: { Candidate } = {}
	local shown: { [string]: Candidate } = {}

	--- An entry is shown once, whether as itself, as an event that copies it or as a successor. An event that only
	--- has its title may say something else, and does not stand for it.
	local function choose(candidate: Candidate)
		local about = candidate.about
		local ids = ids_of(candidate.about)
		local form = if about.copied then "event" else about.type
		local key = if #ids == 1 and not about.mixed then `{form} {ids[1]}` else nil
		local earlier = if key then shown[key] else nil
		local is_other_part = earlier
			and earlier.about.path == candidate.about.path
			and earlier.about.line ~= candidate.about.line
		if #chosen < top and (not earlier or is_other_part) then
			table.insert(chosen, candidate)
			shown[key or ""] = candidate
		end
	end

	for index, candidate in candidates do
		if #chosen == top then
			break
		elseif index % LOOK_AHEAD == 1 then
			links = find_links(ctx, root, table.move(candidates, index, index + LOOK_AHEAD - 1, 1, {}))
		end
		local ids = ids_of(candidate.about)
		local outdated = 0
		local successors = ""
		for _, id in ids do
			local link = latest(links, id)
			if link then
				outdated += 1
				successors ..= `\n{link.about.title}\n{link.body}`
				local labels = { `supersedes={id}`, table.unpack(candidate.labels) }
				choose({
					about = link.about,
					body = link.body,
					score = candidate.score,
					bm25 = candidate.bm25,
					labels = labels,
					focus = 1,
				})
			end
		end
		if outdated == 0 then
			choose(candidate)
		elseif
			outdated < #ids
			or candidate.about.mixed
			or (candidate.about.type == "event" and says_more(ctx, root, candidate, successors, words))
		then
			table.insert(candidate.labels, 1, "partly-superseded")
			choose(candidate)
		end
	end
	return chosen
end

return corrections
