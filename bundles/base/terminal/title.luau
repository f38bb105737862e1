--!strict
-- The line that names a tool call: the tool, its subject, and how it went.

local json = require("@wrench/json")
local rows = require("./rows")
local styled = require("@wrench/styled")
local text = require("@wrench/text")
local words = require("../lib/words")

export type Result = { text: string, error: boolean, data: any }

--- `subject` is the host's choice, where it has made one.
export type ToolUse = { name: string, args: any, result: Result?, subject: string? }

local MAX_BYTES = 600
local MAX_VALUES = 12
local MIN_SUBJECT_COLUMNS = 12
local TELLING_KEYS = { "command", "pattern", "path", "url", "query", "prompt", "question", "name" }

local title = {}

local function gist(content: string): string
	return words.gist(text.head(content, 2 * MAX_BYTES), MAX_BYTES)
end

local function is_json(content: string): boolean
	return string.find(content, '^%s*%[?%s*{%s*"') ~= nil or string.find(content, '^%s*%[%s*"[^"]*"[,%]]') ~= nil
end

local function is_words(value: any): boolean
	return type(value) == "string" and value ~= "" and not is_json(value)
end

--- A plain value, or a list of them.
local function in_words(value: any): string?
	if type(value) == "number" or type(value) == "boolean" or is_words(value) then
		return gist(tostring(value))
	elseif type(value) ~= "table" or value == json.null then
		return nil
	end
	local parts: { string } = {}
	for index = 1, math.min(#value, MAX_VALUES) do
		parts[#parts + 1] = if type(value[index]) == "table" then nil else in_words(value[index]) :: any
	end
	return if #parts > 0 then table.concat(parts, " ") else nil
end

--- Adds "key: value" for each plain value of an object, and of the objects in it.
local function add_pairs(parts: { string }, object: any)
	for key, value in object do
		if type(key) ~= "string" or #parts >= MAX_VALUES then
			return
		end
		local shown = in_words(value)
		if shown then
			table.insert(parts, `{key}: {shown}`)
		elseif type(value) == "table" and value ~= json.null then
			add_pairs(parts, value)
		end
	end
end

--- The host's subject may be an argument's JSON, or a number that says nothing without its name.
local function main_argument(args: { [string]: any }, subject: string?): string?
	local start = string.match(subject or "", "^%S+")
	for _, value in args do
		if start and is_words(value) and string.match(gist(value), "^%S+") == start then
			return subject
		end
	end
	for _, key in TELLING_KEYS do
		if is_words(args[key]) then
			return gist(args[key])
		end
	end
	return nil
end

local function subject_of(use: ToolUse): string
	local args = use.args
	if type(args) ~= "table" then
		return ""
	end
	local main = main_argument(args, use.subject)
	if main then
		local is_search = main == args.pattern and is_words(args.path)
		return if is_search then `{main} in {gist(args.path)}` else main
	end
	local parts: { string } = {}
	add_pairs(parts, args)
	table.sort(parts)
	return table.concat(parts, ", ")
end

--- A file's name says more than the folders above it.
local function shorten_path(path: string, width: number): string
	local rest = path
	local shown = path
	while text.width(shown) > width and string.find(rest, "/.") do
		rest = string.match(rest, "/(.+)$") :: string
		shown = `…/{rest}`
	end
	return shown
end

--- The result's data, whatever the tool gave.
function title.data(result: Result?): { [string]: any }
	return if result and type(result.data) == "table" then result.data else {}
end

function title.is_cancelled(result: Result): boolean
	return result.error and string.find(result.text, "^cancelled: the call was stopped") ~= nil
end

local function summary_of(result: Result?): StyledLine
	local summary = title.data(result).summary
	if result and title.is_cancelled(result) then
		return { { text = "  cancelled", style = "warning" } }
	elseif not result or type(summary) ~= "string" or summary == "" or summary == "exit code 0" then
		return {}
	end
	local before, added, removed = string.match(gist(summary), "^(.-)(%+%d+) (%-%d+)$")
	if added and removed then
		return {
			{ text = `  {before}`, style = "muted" },
			{ text = added, style = "added" },
			{ text = ` {removed}`, style = "removed" },
		}
	end
	return { { text = `  {gist(summary)}`, style = if result.error then "error" else "muted" } }
end

--- The subject gives way to the summary, down to a few columns.
function title.draw(use: ToolUse, width: number): StyledLine
	local subject = subject_of(use)
	local summary = summary_of(use.result)
	local reserved = math.min(rows.width(summary), width // 2)
	local line = styled.clip({ { text = use.name, style = "bold" } }, width - reserved)
	local free = width - rows.width(line)
	local room = math.max(free - rows.width(summary), math.min(MIN_SUBJECT_COLUMNS, free - reserved)) - 1
	if subject ~= "" and room > 1 then
		local shown = if subject == use.args.path then shorten_path(subject, room) else subject
		line = rows.join(line, styled.clip(` {shown}`, room + 1))
	end
	return styled.clip(rows.join(line, summary), width)
end

return title
