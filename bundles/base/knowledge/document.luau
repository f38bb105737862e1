--!strict
-- Reads a Markdown file, and the YAML front matter that may open it.

local json = require("@wrench/json")
local path = require("@wrench/path")
local regex = require("@wrench/regex")
local text = require("@wrench/text")

local MARKDOWN = { "md", "mdc", "markdown" }

--- A quoted scalar that a comment follows. The comment may hold quotes too.
local COMMENTED = [[^("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')\s+#]]

local document = {}

--- The text with LF endings and no BOM, and whether it was cut at `bytes`.
function document.read(fs: Fs, file: string, bytes: number): (string, boolean)
	-- With full permissions `fs` refuses no secret, and it never refuses a project's own `.env`.
	local real = fs.resolve(file)
	if not table.find(MARKDOWN, string.lower(path.extension(real) or "")) then
		error(`denied: it is a link to {real}, which is not a Markdown file`, 0)
	end
	local content = fs.read(real, { length = bytes + 4 })
	local kept = text.trim(table.concat(text.lines(text.head(content, bytes)), "\n"))
	local is_cut = #content > bytes
	return if is_cut then `{kept}\n[cut at {bytes} bytes; the rest is in {file}]` else kept, is_cut
end

--- A YAML scalar on one line: plain, quoted, or a block.
local function scalar(first: string, more: { string }): string
	if string.match(first, "^[|>][%d+-]*%s*$") or string.match(first, "^[|>][%d+-]*%s+#") then
		return table.concat(more, " ")
	end
	local value = text.trim(`{first} {table.concat(more, " ")}`)
	local commented = string.find(value, "#", 1, true) and regex.find(COMMENTED, value)
	value = if commented then commented.groups[1] else value
	local single, double = string.match(value, "^'(.*)'$"), string.match(value, '^"(.*)"$')
	if single then
		return (string.gsub(single, "''", "'"))
	elseif double then
		local ok, decoded = pcall(json.decode, `"{double}"`, nil)
		return if ok then (string.gsub(decoded, "[\r\n]+", " ")) else double
	end
	return (string.gsub(value, "%s#.*", ""))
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
				elseif string.match(lines[following], "%S") then
					table.insert(more, text.trim(lines[following]))
				end
			end
			local value = text.trim(scalar(first, more))
			if value ~= "" then
				fields[key] = value
			end
		end
	end
	return fields, text.trim(body)
end

return document
