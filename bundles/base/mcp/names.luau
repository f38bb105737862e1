--!strict
-- Names that every provider takes. A name that had to change ends in a hash of the original, so it does not
-- depend on what else is on offer, or in which order.

local hash = require("@wrench/hash")

local MAX_NAME = 64
--- Leaves a tool eight characters of its own before the hash.
local MAX_SERVER = 40

local names = {}

local function fits(word: string, room: number): boolean
	return #word <= room and string.find(word, "^[%w_-]+$") ~= nil
end

local function hashed(word: string, room: number, attempt: number): string
	local stem = string.match(string.sub(string.gsub(word, "[^%w-]+", "_"), 1, room - 9), "^_?(.-)_?$")
	return `{if stem == "" then "x" else stem}_{string.sub(hash.sha256(`{word}{string.rep("\0", attempt)}`), 1, 8)}`
end

--- No prefix starts another, so a rule for `mcp__a__*` never reaches a server named `a__b` or `a_`.
function names.prefix(server: string): string
	local is_plain = fits(server, MAX_SERVER) and not string.find(`{server}_`, "__", 1, true)
	return `mcp__{if is_plain then server else hashed(server, MAX_SERVER, 0)}__`
end

--- A name for `word` that is not yet in `taken`, to which it is added.
function names.claim(taken: { [string]: boolean }, prefix: string, word: string): string
	local room = MAX_NAME - #prefix
	local attempt = 0
	local name = if fits(word, room) then prefix .. word else nil
	while not name or taken[name] do
		name = prefix .. hashed(word, room, attempt)
		attempt += 1
	end
	taken[name :: string] = true
	return name :: string
end

--- Names for the keys of `wanted`. Those that need no change choose first.
function names.assign(taken: { [string]: boolean }, prefix: string, wanted: { [string]: any }): { [string]: string }
	local assigned: { [string]: string } = {}
	local rest: { string } = {}
	for word in wanted do
		if fits(word, MAX_NAME - #prefix) then
			assigned[word] = names.claim(taken, prefix, word)
		else
			table.insert(rest, word)
		end
	end
	table.sort(rest)
	for _, word in rest do
		assigned[word] = names.claim(taken, prefix, word)
	end
	return assigned
end

return names
