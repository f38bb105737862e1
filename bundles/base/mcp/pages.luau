--!strict
-- Follows a list's cursors, which need not ever end.

local foreign = require("./foreign")

local MAX_PAGES = 100

--- At most `limit` entries, and why there are no more, if the list is not whole.
return function(connection: Connection, method: string, key: string, limit: number): ({ any }, string?)
	local entries: { any }, seen: { [string]: boolean } = {}, {}
	local cursor: string? = nil
	for _ = 1, MAX_PAGES do
		local page = foreign.object(connection.request(method, { cursor = cursor }))
		if type(page[key]) ~= "table" then
			return entries, `its answer to {method} has no list of {key}`
		end
		for _, entry in foreign.list(page[key]) do
			if #entries == limit then
				return entries, `only its first {limit} {key} are used`
			end
			table.insert(entries, entry)
		end
		local following = page.nextCursor
		if type(following) ~= "string" or following == "" then
			return entries, nil
		elseif seen[following] then
			return entries, `the pages of {method} go round in a circle`
		end
		seen[following], cursor = true, following
	end
	return entries, `only the first {MAX_PAGES} pages of {method} are used`
end
