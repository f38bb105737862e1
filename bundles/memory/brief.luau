--!strict
-- Text for a budget of bytes. Unlike `text.excerpt`, these count the mark at a cut too.

local text = require("@wrench/text")

local brief = {}

function brief.cut(content: string, bytes: number): string
	return if #content <= bytes then content else text.excerpt(content, math.max(0, bytes - #"…"))
end

function brief.one_line(content: string, bytes: number): string
	return brief.cut(text.trim((string.gsub(content, "%s+", " "))), bytes)
end

return brief
