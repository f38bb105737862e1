--!strict

local json = require("@wrench/json")
local markdown = require("../lib/markdown")
local text = require("@wrench/text")
local words = require("../lib/words")

local MAX_GIST = 100

local tools = {}

local function gist(description: string): string
	local sentence = string.match(description, "^(.-%.)%s") or description
	return text.excerpt(sentence, MAX_GIST)
end

local function overview(all: { ToolInfo }): string
	local rows: { { string } } = {}
	for _, tool in all do
		local marks = (if tool.read_only then " (read-only)" else "") .. (if tool.deferred then " (deferred)" else "")
		rows[#rows + 1] = {
			markdown.code(tool.name),
			markdown.code(tool.plugin),
			markdown.plain(gist(tool.description)) .. marks,
		}
	end
	return markdown.table({ "Tool", "Plugin", "What it does" }, rows)
end

local function detail(tool: ToolInfo): string
	local schema = markdown.block(json.encode(tool.parameters, { indent = true }), "json")
	return `{markdown.code(tool.name)}, from {markdown.code(tool.plugin)}: {markdown.plain(tool.description)}\n\n{schema}`
end

function tools.call(ctx: Context, line: string): string
	local name, source = words.split(line)
	local example = 'as in /tool read {"path": "README.md"}'
	if name == "" then
		error(`invalid: name a tool, {example}`, 0)
	end
	local ok, args = pcall(json.decode, if source == "" then "{}" else source)
	if not ok or string.find(source, "^[^{]") then
		error(`invalid: the arguments must be a JSON object, {example}{if ok then "" else `\n{args}`}`, 0)
	end

	local output, data = ctx.tools.call(name, args)
	local diff = type(data) == "table" and data.diff
	return markdown.block(output) .. (if type(diff) == "string" then `\n\n{markdown.block(diff, "diff")}` else "")
end

function tools.list(ctx: Context, line: string): string
	local name, all = words.split(line), ctx.tools.list()
	return if name == "" then overview(all) else detail(words.pick(all, "name", name, "tool", "/tools lists them"))
end

function tools.complete(ctx: Context, line: string): { string }
	return if #words.finished(line) == 0 then words.pluck(ctx.tools.list(), "name") else {}
end

return tools
