--!strict
-- The entries of a day's append-only file.

local hash = require("@wrench/hash")
local json = require("@wrench/json")
local sections = require("./sections")
local text = require("@wrench/text")

--- A section that was written by hand has no `id`. `intact` says that the body still has its recorded hash.
export type Entry = {
	title: string,
	body: string,
	line: number,
	id: string?,
	kind: string?,
	supersedes: string?,
	ts: number?,
	intact: boolean?,
}

local KEYS = { "body_sha256", "id", "session_id", "source", "supersedes", "ts", "type" }

local raw = {}

raw.MAX_BODY = 65536

function raw.format(title: string, body: string, meta: { [string]: any }): string
	local fields: { string } = {}
	for index, key in KEYS do
		local value = if key == "body_sha256" then hash.sha256(body) else meta[key]
		-- dsh-memory-system's recovery searches for the text `"id": "..."`, so the spacing is part of the format.
		fields[index] = `"{key}": {if value == nil then "null" else json.encode(value)}`
	end
	local comment = string.gsub(table.concat(fields, ", "), "%-%->", "--\\u003e")
	return `## {title}\n<!-- dsh-entry: \{{comment}} -->\n{body}\n\n`
end

local function meta_at(lines: { string }, number: number): any
	local source = string.sub(lines[number], 1, 3) == "## "
		and string.match(lines[number + 1] or "", "^<!%-%- dsh%-entry: ({.*}) %-%->%s*$")
	if not source then
		return nil
	end
	local ok, meta = pcall(json.decode, source, nil)
	return if ok and type(meta.id) == "string" then meta else nil
end

--- Nothing in a body is escaped, so its hash says where it ends: a heading or a comment inside it stays text.
--- Returns the body, the line after it, and whether the hash was met.
local function body_from(lines: { string }, first: number, expected: any): (string, number, boolean)
	local shortest: string? = nil
	local after = 0
	local size = 0
	for number = first, #lines + 1 do
		local line = lines[number]
		if not line or string.sub(line, 1, 3) == "## " then
			local body = text.trim(table.concat(lines, "\n", first, number - 1))
			if hash.sha256(body) == expected then
				return body, number, true
			elseif not shortest then
				shortest = body
				after = number
			end
			if size > raw.MAX_BODY then
				break
			end
		end
		size += #(line or "") + 1
	end
	return shortest or "", after, false
end

--- Without the first bytes of a character, which is how an interrupted append may leave a file.
function raw.without_partial_character(bytes: string): string
	local valid, fault = utf8.len(bytes)
	return if not valid and fault and #bytes - fault < 3 then string.sub(bytes, 1, fault - 1) else bytes
end

function raw.parse(content: string): { Entry }
	local lines = string.split(content, "\n")
	local entries: { Entry } = {}
	local number = 1
	local loose = 1

	local function add_loose()
		for _, section in sections.parse(table.concat(lines, "\n", loose, number - 1), loose) do
			if section.level > 1 or section.body ~= "" then
				entries[#entries + 1] = { title = section.title, body = section.body, line = section.line }
			end
		end
	end

	while number <= #lines do
		local meta = meta_at(lines, number)
		if not meta then
			number += 1
			continue
		end
		if loose < number then
			add_loose()
		end
		local body, after, intact = body_from(lines, number + 2, meta.body_sha256)
		entries[#entries + 1] = {
			title = text.trim(string.sub(lines[number], 4)),
			body = body,
			line = number,
			id = meta.id,
			kind = if meta.type == "correction" or meta.type == "tombstone" then meta.type else "fact",
			supersedes = if type(meta.supersedes) == "string" then meta.supersedes else nil,
			ts = tonumber(meta.ts),
			intact = intact,
		}
		number = after
		loose = after
	end
	add_loose()
	return entries
end

return raw
