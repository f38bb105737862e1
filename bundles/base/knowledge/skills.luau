--!strict
-- Reads SKILL.md files, and words them for the model and the user.

local document = require("./document")
local markdown = require("../lib/markdown")
local path = require("@wrench/path")
local text = require("@wrench/text")

local MAX_BYTES = 50000
local MAX_DESCRIPTION = 1024

export type Skill = { name: string, description: string, path: string, body: string }

local skills = {}

local function read(ctx: Context, file: string): Skill
	local fields, body = document.split((document.read(ctx.fs, file, MAX_BYTES)))
	local name = fields.name or path.basename(path.dirname(file))
	if not fields.description then
		error("invalid: it needs front matter between two --- lines, with `description: when to use it`", 0)
	elseif #name > 64 or string.find(name, "%s") then
		error("invalid: its `name` must be one word of at most 64 bytes", 0)
	end
	return { name = name, description = text.head(fields.description, MAX_DESCRIPTION), path = file, body = body }
end

--- By name. Of two with one name, the earlier file wins.
function skills.read_all(ctx: Context, files: { string }, warn: (problem: string) -> ()): { Skill }
	local all: { Skill } = {}
	local taken: { [string]: boolean } = {}
	for _, file in files do
		local ok, skill = pcall(read, ctx, file)
		if not ok then
			warn(`{file} is skipped: {skill}`)
		elseif not taken[skill.name] then
			taken[skill.name] = true
			table.insert(all, skill)
		end
	end
	table.sort(all, function(a: Skill, b: Skill): boolean
		return a.name < b.name
	end)
	return all
end

function skills.in_full(skill: Skill): string
	return `<skill name="{skill.name}" folder="{path.dirname(skill.path)}">\n{skill.body}\n</skill>`
end

function skills.section(offered: { Skill }, preloaded: { Skill }): string
	local lines: { string } = {}
	if #offered > 0 then
		table.insert(lines, "Skills. When a task fits one, load it with the skill tool first:")
	end
	for _, skill in offered do
		table.insert(lines, `- {skill.name}: {skill.description}`)
	end
	for _, skill in preloaded do
		table.insert(lines, `\n{skills.in_full(skill)}`)
	end
	return table.concat(lines, "\n")
end

function skills.table(all: { Skill }, workspace: string): string
	if #all == 0 then
		return "There are no skills. Add one as `.agents/skills/NAME/SKILL.md`."
	end
	local rows: { { string } } = {}
	for index, skill in all do
		local file = path.relative(skill.path, workspace) or skill.path
		rows[index] = { markdown.code(skill.name), markdown.plain(skill.description), markdown.code(file) }
	end
	return markdown.table({ "Skill", "When it is used", "File" }, rows)
end

return skills
