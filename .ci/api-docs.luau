--!strict
-- Prints docs/api.md:  wrench --plugin .ci/api-docs.luau api-docs > docs/api.md

local text = require("@wrench/text")

local HEAD = [[
# Lua API

Generated from [`lua/wrench.d.luau`](../lua/wrench.d.luau), which the type checker and `plugin_inspect` read too.
To change this page, edit that file, rebuild, and run `wrench --plugin .ci/api-docs.luau api-docs > docs/api.md`.
[Writing plugins](plugins.md) explains how the parts fit together.]]

local function uncomment(comment: string): string
	return text.trim((string.gsub(`\n{comment}`, "\n%-%-%-? ?", "\n")))
end

--- A topic's opening comment is prose, unless it is laid out in columns.
local function introduction(comment: string): string
	local prose = uncomment(comment)
	return if string.find(prose, "%S   +%S") then `\`\`\`text\n{prose}\n\`\`\`` else prose
end

local function definition(block: string): string
	local comment, code = string.match(`\n{block}`, "^(.-)\n(%l.*)$")
	local name = string.match(code or "", "^export type (%w+)") or string.match(code or "", "^declare (%w+)")
	if not (comment and code and name) then
		error(`invalid: this part of the definitions is neither a type nor a declaration:\n{block}`, 0)
	end
	local parts = { `### {name}` }
	parts[2] = if comment == "" then nil else uncomment(comment)
	table.insert(parts, `\`\`\`luau\n{text.trim((string.gsub(code, "^export ", "")))}\n\`\`\``)
	return table.concat(parts, "\n\n")
end

local function render(source: string): string
	local index = { "| Topic | Covers |", "|---|---|" }
	local parts: { string } = {}
	-- A blank line inside a type is followed by an indent, so these are the ones between types.
	local spaced = string.gsub(table.concat(text.lines(source), "\n"), "\n\n(%S)", "\0%1")
	for _, block in string.split(spaced, "\0") do
		local name, title, comment = string.match(block, "^%-%- ## (%S+): ([^\n]*)\n?(.*)$")
		if name and title and comment then
			table.insert(index, `| [{name}](#{name}) | {title} |`)
			table.insert(parts, `## {name}\n\n{title}.`)
			parts[#parts + 1] = if comment == "" then nil else introduction(comment)
		elseif #parts > 0 then
			table.insert(parts, definition(block))
		end
	end
	return `{HEAD}\n\n{table.concat(index, "\n")}\n\n{table.concat(parts, "\n\n")}`
end

local plugin: Plugin = {
	inject = { "app", "plugins", "ui" },
	apply = function(ctx: Context)
		ctx.app.subcommand({
			name = "api-docs",
			description = "Print the API reference as Markdown",
			run = function(): number?
				ctx.ui.print(render(ctx.plugins.reference().definitions), "text")
				return 0
			end,
		})
	end,
}

return plugin
