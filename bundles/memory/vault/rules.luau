--!strict
-- rules.md, and the core subset that is made from it.

local sections = require("./sections")
local text = require("@wrench/text")

export type Rule = { id: string, count: number, star: boolean, section: string, line: number, text: string }

local START = "^(%d+%l?)%.%s+⏱×(%d+)%s*(.*)$"
local CORE_HEAD = "# Core rules\n\n> Made from rules.md. Edit that file, not this one.\n\n"

local rules = {}

rules.PATH = "memory/rules.md"
rules.CORE_PATH = "memory/rules-core.md"

function rules.parse(content: string): { Rule }
	local found: { Rule } = {}
	local section, current: Rule?, fence: string? = "", nil, nil
	for number, line in string.split(content, "\n") do
		fence = sections.fence(fence, line)
		local id, count, rest = string.match(line, START)
		if id and rest and not fence then
			local star = string.sub(rest, 1, #"⭐") == "⭐"
			local rule =
				{ id = id, count = tonumber(count) or 0, star = star, section = section, line = number, text = line }
			table.insert(found, rule)
			current = rule
		elseif string.sub(line, 1, 3) == "## " and not fence then
			section, current = text.trim(string.sub(line, 4)), nil
		elseif current then
			current.text ..= `\n{line}`
		end
	end
	for _, rule in found do
		rule.text = text.trim(rule.text)
	end
	return found
end

--- A rule without its number, count and star.
function rules.wording(rule: Rule): string
	return (string.gsub(string.gsub(rule.text, "^%S+%s+⏱×%d+%s*", ""), "^⭐%s*", ""))
end

function rules.core(all: { Rule }, least: number): { Rule }
	local core: { Rule } = {}
	for _, rule in all do
		if rule.star or rule.count >= least then
			table.insert(core, rule)
		end
	end
	return core
end

--- Each rule stands under the heading of its own section.
function rules.render(chosen: { Rule }, marks: string): string
	local blocks: { string }, section = {}, ""
	for _, rule in chosen do
		if rule.section ~= section then
			section = rule.section
			table.insert(blocks, `{marks} {section}`)
		end
		table.insert(blocks, rule.text)
	end
	return table.concat(blocks, "\n\n")
end

function rules.core_file(content: string, least: number): string
	return `{CORE_HEAD}{rules.render(rules.core(rules.parse(content), least), "##")}\n`
end

--- Whether a core file holds just the core rules of `content`, whoever wrote it.
function rules.is_current(core_content: string, content: string, least: number): boolean
	local function wordings(list: { Rule }): string
		local texts: { string } = {}
		for index, rule in list do
			texts[index] = rule.text
		end
		return table.concat(texts, "\n")
	end
	return wordings(rules.parse(core_content)) == wordings(rules.core(rules.parse(content), least))
end

--- Adds one to a rule's count, and leaves every other byte of the file as it is.
function rules.cite(bytes: string, all: { Rule }, id: string): string
	local matching: { Rule } = {}
	for _, rule in all do
		if rule.id == id then
			table.insert(matching, rule)
		end
	end
	if #matching == 0 then
		error(`not_found: {rules.PATH} has no rule {id}; give the number before a rule's dot, such as 12 or 12b`, 0)
	elseif #matching > 1 then
		error(
			`conflict: lines {matching[1].line} and {matching[2].line} of {rules.PATH} are both rule {id}; renumber one`,
			0
		)
	end
	local rule, lines = matching[1], string.split(bytes, "\n")
	lines[rule.line] = string.gsub(lines[rule.line], "⏱×%d+", `⏱×{rule.count + 1}`, 1)
	return table.concat(lines, "\n")
end

return rules
