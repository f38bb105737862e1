--!strict
-- Finds and marks a text in the pager. Capitals of A to Z make no difference.

local document = require("./document")
local entries = require("./entries")
local styled = require("@wrench/styled")
local title = require("./title")

local search = { STYLE = "warning reverse" }

local function holds(value: any, query: string): boolean
	if type(value) == "table" then
		for _, inner in value do
			if holds(inner, query) then
				return true
			end
		end
	end
	return type(value) == "string" and string.find(string.lower(value), query, 1, true) ~= nil
end

--- Much quicker than making the entry's document, to look there.
function search.may_hold(entry: entries.Entry, query: string): boolean
	local use = entry.use
	local result = use and use.result
	local parts: { any } = { entry.reasoning, use and use.args, result and result.text, title.data(result).diff }
	local has_more = entry.session ~= nil or result ~= nil and entries.spill_file(result) ~= nil
	return has_more or holds(parts, string.lower(query))
end

--- The first line with the text, from line `from` on. `step` is 1 or -1.
function search.find(lines: { document.Line }, query: string, from: number, step: number): number?
	local lower = string.lower(query)
	for index = from, if step > 0 then #lines else 1, step do
		local line = lines[index]
		if holds(if type(line) == "string" then line else styled.plain(line.spans), lower) then
			return index
		end
	end
	return nil
end

--- Gives each match `STYLE`, even one that runs over several spans.
function search.mark(spans: StyledLine, query: string): StyledLine
	local plain = string.lower(styled.plain(spans))
	local lower = string.lower(query)
	local first, last = string.find(plain, lower, 1, true)
	local marked: StyledLine = {}
	local at = 1
	for _, span in spans do
		local offset = at - 1
		local span_end = offset + #span.text
		while at <= span_end do
			local is_match = first ~= nil and at >= first
			local boundary = if is_match then last else first and first - 1
			local stop = math.min(boundary or span_end, span_end)
			local piece = string.sub(span.text, at - offset, stop - offset)
			table.insert(marked, { text = piece, style = if is_match then search.STYLE else span.style })
			at = stop + 1
			if stop == last then
				first, last = string.find(plain, lower, at, true)
			end
		end
	end
	return marked
end

return search
