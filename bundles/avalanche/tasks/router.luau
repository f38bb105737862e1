--!strict
-- From a request to a task. It counts words, so it needs no model and gives the same answer each time.

local domains = require("./domains")
local text = require("@wrench/text")

local SHAPE_WEIGHT = 2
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

local function score(domain: any, request: string, words: { [string]: boolean }): (number, { string })
	local total, matched = 0, {}
	for word in string.gmatch(domain.words, "%S+") do
		if words[word] or words[`{word}s`] then
			total += 1
			table.insert(matched, word)
		end
	end
	for _, shape in domain.shapes do
		local found = string.match(request, shape)
		if found then
			total += SHAPE_WEIGHT
			matched[#matched + 1] = if table.find(matched, string.lower(found)) then nil else text.head(found, 60)
		end
	end
	return total, matched :: any
end

return function(request: string, networks: { string }): Route
	local start = text.head(request, 2000)
	local words = words_of(start)
	local route: Route, best = { domain = domains.ALL[1].name, matched = {} }, 0
	for index, domain in domains.ALL do
		local total, matched = score(domain, start, words)
		-- The first domain's words occur in requests of every kind, so it loses a tie.
		total -= if index == 1 then 0.5 else 0
		if total > best then
			route.domain, route.matched, best = domain.name, matched, total
		end
	end
	local named = {}
	for _, name in networks do
		named[#named + 1] = if words[text.fold(name)] then name else nil
	end
	route.network = if #named == 1 then named[1] else nil
	return route
end
