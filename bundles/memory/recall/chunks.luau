--!strict
-- Cuts the vault's files into the documents of the index.

local day = require("../vault/day")
local markers = require("./markers")
local path = require("@wrench/path")
local rules = require("../vault/rules")
local sections = require("../vault/sections")
local truncate = require("../truncate")
local vault = require("../vault/vault")

--- The data of a document in the index.
export type Metadata = {
	path: string,
	line: number,
	--- Its place among the documents of its source.
	position: number,
	type: string,
	title: string,
	--- Of the raw entries that it is, or that it stands for.
	ids: { string }?,
	kind: string?,
	--- A raw entry whose body no longer has its recorded hash.
	altered: boolean?,
	--- As in `day.Entry` and `day.Event`.
	copied: boolean?,
	mixed: boolean?,
}

local MAX_CHUNK = 2400
local MAX_TITLE = 400

--- A document's first line holds what it is found by besides its body: its heading, and its date or its file's name.
local function add(documents: { Document }, about: any, keys: string, body: string)
	local line = about.line
	about.title = truncate.to_bytes(about.title, MAX_TITLE)
	for _, piece in sections.pieces(body, MAX_CHUNK) do
		local data = table.clone(about)
		data.line = line
		data.position = #documents + 1
		table.insert(documents, { text = `{truncate.to_bytes(keys, 2 * MAX_TITLE)}\n{piece}`, data = data })
		line += select(2, string.gsub(piece, "\n", ""))
	end
end

local function of_day(ctx: Context, root: string, stem: string): { Document }
	local documents: { Document } = {}
	local found = day.read(ctx, root, stem)
	local date = string.match(stem, "^%d%d%d%d%-%d%d%-%d%d")
	local dated = if date then `{markers.date(date)} {markers.date(string.sub(date, 1, 7))}` else stem
	for _, event in found.events do
		local trail = table.concat(event.trail, " > ", if event.trail[1] == stem then 2 else 1)
		local about =
			{ path = found.event_path, type = "event", line = event.line, ids = event.ids, mixed = event.mixed }
		about.title = if trail == "" then stem else trail
		add(documents, about, `{dated} {trail}`, event.body)
	end
	for _, entry in found.entries do
		local about: any =
			{ path = found.raw_path, type = "raw", title = entry.title, line = entry.line, kind = entry.kind }
		about.ids = if entry.id then { entry.id } else nil
		about.altered = entry.intact == false or nil
		about.copied = entry.copied or nil
		if not entry.copied then
			add(documents, about, `{dated} {entry.title}`, entry.body)
		end
		if entry.supersedes and entry.supersedes ~= entry.id then
			local link = {
				supersedes = entry.supersedes,
				ts = entry.ts or 0,
				about = about,
				body = truncate.to_bytes(entry.body, MAX_CHUNK),
			}
			local marker: Document = { text = markers.successor(entry.supersedes), data = link }
			table.insert(documents, marker)
		end
	end
	return documents
end

local function type_of(file: string): string
	if file == rules.PATH then
		return "rules"
	elseif string.sub(file, 1, 7) == "memory/" then
		return if file == "memory/user_profile.md" then "profile" else "index"
	end
	return if vault.is_toolmap(file) then "toolmap" else "project"
end

--- Makes each rule a document of its own, and returns the file with their lines blank.
local function take_rules(documents: { Document }, content: string): string
	local lines = string.split(content, "\n")
	for _, rule in (rules.parse(content)) do
		local title = `{rule.section}{if rule.section == "" then "" else " > "}rule {rule.id}`
		add(
			documents,
			{ path = rules.PATH, type = "rules", title = title, line = rule.line },
			`{title} 规则`,
			rule.text
		)
		for offset = 0, select(2, string.gsub(rule.text, "\n", "")) do
			lines[rule.line + offset] = ""
		end
	end
	return table.concat(lines, "\n")
end

local function of_note(ctx: Context, root: string, file: string): { Document }
	local documents: { Document } = {}
	local kind = type_of(file)
	local content = vault.text(ctx, `{root}/{file}`)
	local name = string.sub(string.match(file, "^projects/(.*)$") or path.basename(file), 1, -4)
	for _, section in sections.parse(if kind == "rules" then take_rules(documents, content) else content) do
		-- A monthly index is made of bare headings.
		if section.body ~= "" or (section.level > 1 and kind ~= "rules") then
			local title = if section.level == 0 then name else table.concat(section.trail, " > ")
			add(
				documents,
				{ path = file, type = kind, title = title, line = section.line },
				`{name} {title}`,
				section.body
			)
		end
	end
	return documents
end

local chunks = {}

--- A source is the path of a note, or the stem of a day, which has no slash.
function chunks.read(ctx: Context, root: string, source: string): { Document }
	return if string.find(source, "/", 1, true) then of_note(ctx, root, source) else of_day(ctx, root, source)
end

return chunks
