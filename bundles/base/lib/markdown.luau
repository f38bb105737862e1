--!strict
-- Markdown for the output of commands, in which foreign text stays text.

local markdown = {}

local function fence(content: string, least: number): string
	local length = least
	for run in string.gmatch(content, "`+") do
		length = math.max(length, #run + 1)
	end
	return string.rep("`", length)
end

--- A code span, on one line.
function markdown.code(content: string): string
	local line = string.gsub(content, "[\r\n]+", " ")
	local ticks = fence(line, 1)
	local padding = if #ticks > 1 or line == "" then " " else ""
	return ticks .. padding .. line .. padding .. ticks
end

function markdown.block(content: string, language: string?): string
	local ticks = fence(content, 3)
	return `{ticks}{language or ""}\n{(string.gsub(content, "\n$", ""))}\n{ticks}`
end

--- Prose, on one line.
function markdown.plain(content: string): string
	return (string.gsub(string.gsub(content, "%s+", " "), "[\\`*_%[%]<>&~#]", "\\%0"))
end

local function table_row(cells: { string }): string
	local escaped: { string } = {}
	for index, cell in cells do
		escaped[index] = string.gsub(cell, "|", "\\|")
	end
	return `| {table.concat(escaped, " | ")} |`
end

--- The cells are Markdown.
function markdown.table(headings: { string }, rows: { { string } }): string
	local lines = { table_row(headings), `|{string.rep("---|", #headings)}` }
	for _, row in rows do
		table.insert(lines, table_row(row))
	end
	return table.concat(lines, "\n")
end

return markdown
