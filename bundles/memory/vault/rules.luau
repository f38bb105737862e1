--!strict
-- rules.md, and the core subset that is made from it.

local regex = require("@wrench/regex")
local sections = require("./sections")
local text = require("@wrench/text")

export type Rule = { id: string, count: number, star: boolean, section: string, line: number, text: string }

--- Keyboards add a variation selector to either sign, and pasted text brings other spaces than ASCII's.
local START = [[^([0-9]+[a-z]?)\.\s+⏱\x{FE0F}?×([0-9]+)\s*(⭐\x{FE0F}?)?\s*]]
local CORE_HEAD = "# Core rules\n\n> Made from rules.md. Edit that file, not this one.\n\n"

local rules = {}

rules.PATH = "memory/rules.md"
rules.CORE_PATH = "memory/rules-core.md"

--- Also returns the first line that looks meant as a rule, and is not one.
function rules.parse(content: string): ({ Rule }, number?)
	local found: { Rule } = {}
	local first_item: number? = nil
	local malformed: number? = nil
	local section = ""
	local current: Rule? = nil
	local fence: string? = nil
	for number, line in string.split(content, "\n") do
		fence = sections.fence(fence, line)
		local numeral = if fence then nil else tonumber(string.match(line, "^(%d+)%l?%.") or "")
		local start = if numeral then regex.find(START, line) else nil
		if not start and not fence and (numeral or string.find(line, "^[-*] ")) then
			-- A preface may have lists, and so may a rule; but a rule's own list does not go on from its number.
			local last = #found > 0 and tonumber(string.match(found[#found].id, "%d+") or "")
			first_item = first_item or number
			malformed = malformed or if last and numeral == last + 1 then number else nil
		end
		if start then
			local id = start.groups[1]
			local count = tonumber(start.groups[2]) or 0
			local star = start.groups[3] ~= ""
			local rule = { id = id, count = count, star = star, section = section, line = number, text = line }
			table.insert(found, rule)
			current = rule
		elseif string.sub(line, 1, 3) == "## " and not fence then
			section = text.trim(string.sub(line, 4))
			current = nil
		elseif current then
			current.text ..= `\n{line}`
		end
	end
	for _, rule in found do
		rule.text = text.trim(rule.text)
	end
	return found, if #found == 0 then first_item else malformed
end

--- A rule without its number, count and star.
function rules.wording(rule: Rule): string
	return regex.replace(START, rule.text, "")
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
	local blocks: { string } = {}
	local section = ""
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
	return `{CORE_HEAD}{rules.render(rules.core((rules.parse(content)), least), "##")}\n`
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
	return wordings((rules.parse(core_content))) == wordings(rules.core((rules.parse(content)), least))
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
	local rule = matching[1]
	local lines = string.split(bytes, "\n")
	lines[rule.line] = string.gsub(lines[rule.line], "×%d+", `×{rule.count + 1}`, 1)
	return table.concat(lines, "\n")
end

return rules
