--!strict
-- From a request to a task. It counts words, so it needs no model and gives the same answer each time.

local domains = require("./domains")
local text = require("@wrench/text")

local PATTERN_WEIGHT = 2
local ALIASES: { [string]: string } = { testnet = "fuji" }

--- `network` is nil unless the request names exactly one. `matched` is what chose the domain.
type Route = { domain: string, network: string?, matched: { string } }

local function words_of(request: string): { [string]: boolean }
	local words = {}
	for word in string.gmatch(text.fold(request), "%w[%w-]*") do
		words[ALIASES[word] or word] = true
	end
	return words
end

local function score(domain: domains.Domain, request: string, words: { [string]: boolean }): (number, { string })
	local total = 0
	local matched: { string } = {}
	for word in string.gmatch(domain.words, "%S+") do
		if words[word] or words[`{word}s`] then
			total += 1
			table.insert(matched, word)
		end
	end
	for _, pattern in domain.patterns do
		local found = string.match(request, pattern)
		if found then
			total += PATTERN_WEIGHT
			if not table.find(matched, string.lower(found)) then
				table.insert(matched, text.head(found, 60))
			end
		end
	end
	return total, matched
end

local function route(request: string, networks: { string }): Route
	local start = text.head(request, 2000)
	local words = words_of(start)
	local best: Route = { domain = domains.ALL[1].name, matched = {} }
	local best_score = 0
	for index, domain in domains.ALL do
		local total, matched = score(domain, start, words)
		-- The first domain's words occur in requests of every kind, so it loses a tie.
		total -= if index == 1 then 0.5 else 0
		if total > best_score then
			best = { domain = domain.name, matched = matched } :: Route
			best_score = total
		end
	end
	local named: { string } = {}
	for _, name in networks do
		if words[text.fold(name)] then
			table.insert(named, name)
		end
	end
	best.network = if #named == 1 then named[1] else nil
	return best
end

return route
