--!strict
-- Follows a list's cursors, which need not ever end.

local untrusted = require("./untrusted")

local MAX_PAGES = 100
--- All servers share this plugin's memory.
local MAX_BYTES = 16000000

local pages = {}

--- About how much memory a value takes.
local function size_of(value: any): number
	local bytes = if type(value) == "string" then 16 + #value else 16
	for key, inner in (if type(value) == "table" then value else {}) :: { [any]: any } do
		bytes += size_of(key) + size_of(inner)
	end
	return bytes
end

--- At most `limit` entries, and why there are no more, if the list is not whole.
function pages.fetch(connection: Connection, method: string, key: string, limit: number): ({ any }, string?)
	local entries: { any } = {}
	local seen: { [string]: boolean } = {}
	local cursor: string? = nil
	local bytes = 0
	for _ = 1, MAX_PAGES do
		local page = untrusted.object(connection.request(method, { cursor = cursor }))
		if type(page[key]) ~= "table" then
			return entries, `its answer to {method} has no list of {key}`
		end
		for _, entry in untrusted.list(page[key]) do
			bytes += size_of(entry)
			if #entries == limit or bytes > MAX_BYTES then
				return entries, `its list is too large, so it is cut after {#entries} of its {key}`
			end
			table.insert(entries, entry)
		end
		local following = page.nextCursor
		if type(following) ~= "string" or following == "" then
			return entries, nil
		elseif seen[following] then
			return entries, `the pages of {method} go round in a circle`
		end
		bytes += #following
		if bytes > MAX_BYTES then
			return entries, `the pages of {method} are too large`
		end
		seen[following] = true
		cursor = following
	end
	return entries, `only the first {MAX_PAGES} pages of {method} are used`
end

return pages
