--!strict
-- Reads a Markdown file, and the YAML front matter that may open it.

local path = require("@wrench/path")
local text = require("@wrench/text")
local yaml = require("@wrench/yaml")

local MARKDOWN = { "md", "mdc", "markdown" }

local document = {}

--- The text with LF endings and no BOM, and whether it was cut at `bytes`.
function document.read(fs: Fs, file: string, bytes: number): (string, boolean)
	-- With full permissions `fs` refuses no secret, and it never refuses a project's own `.env`.
	local real = fs.resolve(file)
	if not table.find(MARKDOWN, string.lower(path.extension(real) or "")) then
		error(`denied: it is a link to {real}, which is not a Markdown file`, 0)
	end
	-- UTF-16 takes up to twice the bytes of UTF-8.
	local length = 2 * bytes + 16
	local raw = fs.read(real, { length = length })
	local content = text.decode(raw, { partial = #raw == length })
	if string.find(content, "\0", 1, true) then
		error("invalid: it is binary, or UTF-16 with no BOM; save it as UTF-8", 0)
	end
	local kept = text.trim(table.concat(text.lines(text.head(content, bytes)), "\n"))
	local is_cut = #content > bytes
	return if is_cut then `{kept}\n[cut at {bytes} bytes; the rest is in {file}]` else kept, is_cut
end

local function on_one_line(content: string): string
	local lines: { string } = {}
	for line in string.gmatch(content, "[^\r\n]+") do
		if string.find(line, "%S") then
			table.insert(lines, text.trim(line))
		end
	end
	return table.concat(lines, " ")
end

--- A value as it is written, less its block mark, quotes or comment.
local function literal(first: string, more: string): string
	if string.match(first, "^[|>][%d+-]*%s*$") or string.match(first, "^[|>][%d+-]*%s+#") then
		return on_one_line(more)
	end
	local value = on_one_line(`{first}\n{more}`)
	local _, commented = string.match(value, "^([\"'])(.-)%1%s+#")
	local _, quoted = string.match(value, "^([\"'])(.*)%1$")
	return commented or quoted or text.trim((string.gsub(value, "%s#.*", "")))
end

--- People write `description: Use when: asked`, which is not YAML, and `argument-hint: [file]`, which YAML takes for
--- a list. So each field is decoded alone, and one that is no YAML string is taken literally.
local function field_value(first: string, more: string): string
	local ok, decoded = pcall(yaml.decode, `value: {first}\n{more}`)
	-- YAML would drop a first word that starts with one of these, as a tag or an anchor.
	if ok and type(decoded.value) == "string" and not string.find(first, "^[!&]") then
		return on_one_line(decoded.value)
	end
	return literal(first, more)
end

--- The top-level fields of the front matter, as text, and the body after it.
function document.split(content: string): ({ [string]: string }, string)
	local matter, body = string.match(`{content}\n`, "^%-%-%-(.-)\n%-%-%-[ \t]*\n(.*)$")
	if not matter or not body or string.find(matter, "^[ \t]*%S") then
		return {}, content
	end
	local fields: { [string]: string } = {}
	local lines = string.split(matter, "\n")
	for index, line in lines do
		local key, first = string.match(line, "^([%w_-]+)[ \t]*:[ \t]*(.*)$")
		if key and first then
			local more: { string } = {}
			for following = index + 1, #lines do
				if string.match(lines[following], "^%S") then
					break
				end
				table.insert(more, lines[following])
			end
			local value = text.trim(field_value(first, table.concat(more, "\n")))
			if value ~= "" then
				fields[key] = value
			end
		end
	end
	return fields, text.trim(body)
end

return document
