--!strict
-- Follows a list's cursors, which need not ever end.

local foreign = require("./foreign")

local MAX_PAGES = 100
--- All servers share this plugin's memory.
local MAX_BYTES = 16000000

--- About how much memory a value takes.
local function weight(value: any): number
	local bytes = if type(value) == "string" then 16 + #value else 16
	for key, inner in (if type(value) == "table" then value else {}) :: { [any]: any } do
		bytes += weight(key) + weight(inner)
	end
	return bytes
end

--- At most `limit` entries, and why there are no more, if the list is not whole.
return function(connection: Connection, method: string, key: string, limit: number): ({ any }, string?)
	local entries: { any }, seen: { [string]: boolean } = {}, {}
	local cursor: string?, bytes = nil, 0
	for _ = 1, MAX_PAGES do
		local page = foreign.object(connection.request(method, { cursor = cursor }))
		if type(page[key]) ~= "table" then
			return entries, `its answer to {method} has no list of {key}`
		end
		for _, entry in foreign.list(page[key]) do
			bytes += weight(entry)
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
		seen[following], cursor = true, following
	end
	return entries, `only the first {MAX_PAGES} pages of {method} are used`
end
