--!strict
-- Text for a budget of bytes. Unlike `text.excerpt`, these count the mark at a cut too.

local text = require("@wrench/text")

local truncate = {}

function truncate.to_bytes(content: string, bytes: number): string
	return if #content <= bytes then content else text.excerpt(content, math.max(0, bytes - #"…"))
end

function truncate.to_line(content: string, bytes: number): string
	return truncate.to_bytes(text.trim((string.gsub(content, "%s+", " "))), bytes)
end

return truncate
