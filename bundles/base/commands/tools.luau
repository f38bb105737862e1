--!strict

local json = require("@wrench/json")
local markdown = require("../lib/markdown")
local text = require("@wrench/text")
local words = require("../lib/words")

local MAX_SUMMARY = 100

local tools = {}

local function first_sentence(description: string): string
	local sentence = string.match(description, "^(.-%.)%s") or description
	return text.excerpt(sentence, MAX_SUMMARY)
end

local function overview(all: { ToolInfo }): string
	local rows: { { string } } = {}
	for _, tool in all do
		local marks = (if tool.read_only then " (read-only)" else "") .. (if tool.deferred then " (deferred)" else "")
		rows[#rows + 1] = {
			markdown.code(tool.name),
			markdown.code(tool.plugin),
			markdown.plain(first_sentence(tool.description)) .. marks,
		}
	end
	return markdown.table({ "Tool", "Plugin", "What it does" }, rows)
end

local function detail(tool: ToolInfo): string
	local schema = markdown.block(json.encode(tool.parameters, { indent = true }), "json")
	return `{markdown.code(tool.name)}, from {markdown.code(tool.plugin)}: {markdown.plain(tool.description)}\n\n{schema}`
end

local function call_tool(ctx: Context, line: string): string
	local name, source = words.split(line)
	local example = 'as in /tool read {"path": "README.md"}'
	if name == "" then
		error(`invalid: name a tool, {example}`, 0)
	end
	local ok, args = pcall(json.decode, if source == "" then "{}" else source, nil)
	if not ok or string.find(source, "^[^{]") then
		error(`invalid: the arguments must be a JSON object, {example}{if ok then "" else `\n{args}`}`, 0)
	end

	local output, data = ctx.tools.call(name, args)
	local diff = type(data) == "table" and data.diff
	return markdown.block(output) .. (if type(diff) == "string" then `\n\n{markdown.block(diff, "diff")}` else "")
end

local function list_tools(ctx: Context, line: string): string
	local name = words.split(line)
	local all = ctx.tools.list()
	return if name == "" then overview(all) else detail(words.pick(all, "name", name, "tool", "/tools lists them"))
end

local function complete(ctx: Context, line: string): { string }
	return if #words.finished(line) == 0 then words.pluck(ctx.tools.list(), "name") else {}
end

function tools.register(ctx: Context)
	ctx.commands.register({
		name = "tools",
		description = "List the tools, or show one with its arguments",
		usage = "[NAME]",
		during_turn = true,
		run = function(line: string): string?
			return list_tools(ctx, line)
		end,
		complete = function(line: string): { string }
			return complete(ctx, line)
		end,
	})
	ctx.commands.register({
		name = "tool",
		description = "Call a tool yourself; the model does not see it",
		usage = "NAME [JSON]",
		run = function(line: string): string?
			return call_tool(ctx, line)
		end,
		complete = function(line: string): { string }
			return complete(ctx, line)
		end,
	})
end

return tools
