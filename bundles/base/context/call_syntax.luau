--!strict
-- Recognises a tool call that a server failed to parse, and passed on as the reply's text.

local json = require("@wrench/json")
local regex = require("@wrench/regex")
local text = require("@wrench/text")

--- How each family's chat template opens a call. A tag alone is not enough, since an answer may name one.
local OPENINGS = table.concat({
	[=[<(?:\w+:)?tool_calls?>\s*(?:[\[{<]|[\w.-]+\s*(?:<arg_key>|</tool_call>|[({]))]=], -- Hermes, Qwen, GLM, MiniMax
	[=[<function=[\w.-]+>]=], -- Qwen Coder, Llama
	[=[<(?:\w+:|｜DSML｜)?(?:function_calls>\s*<|invoke name=")]=], -- Claude, DeepSeek
	[=[\[TOOL_(?:CALLS|REQUEST)\]\s*(?:[\[{]|[\w.-]+(?:\[|\{))]=], -- Mistral, LM Studio
	[=[<[|｜]tool[_▁]calls?(?:[_▁]section)?(?:[_▁](?:begin|start))?[|｜]?>\s*(?:[\[{<]|call:|functions?\b)]=], -- DeepSeek, Kimi, Gemma
	[=[<\|python_tag\|>\s*(?:\{|[\w.]+\()]=], -- Llama
	[=[(?:<\|start\|>assistant)?(?:<\|channel\|>\w+ )?to=functions\.[\w-]+[^\n{]{0,60}\{]=], -- gpt-oss
}, "|")
local ENDINGS = [=[(?:</[^<>\s]+>|[|｜]>|\}\s*\]?|_REQUEST\])$]=]
--- How far after its opening a call names its tool.
local NAME_WITHIN = 200

type IsTool = (name: string) -> boolean

local call_syntax = {}

--- The reply less its code blocks, code spans and quotations.
local function unquoted(reply: string): string
	local lines: { string } = {}
	local fence: string? = nil
	for _, line in text.lines(reply) do
		local mark = string.match(line, "^%s*(```+)[^`]*$") or string.match(line, "^%s*(~~~+)")
		if fence then
			fence = if mark and string.find(mark, fence, 1, true) then nil else fence
		elseif mark then
			fence = mark
		elseif not string.find(line, "^%s*>") and not string.find(line, "^    ") then
			table.insert(lines, (string.gsub(line, "`+[^`]*`+", "…")))
		end
	end
	return table.concat(lines, "\n")
end

local function names_a_tool(call: string, is_tool: IsTool): boolean
	for word in string.gmatch(string.sub(call, 1, NAME_WITHIN), "[%w_-]+") do
		if is_tool(word) then
			return true
		end
	end
	return false
end

--- A call shows two of three signs: it starts a line, names a real tool, and ends the reply. A model may lead up
--- to it, get the name wrong, or go on to invent the result.
local function has_tagged_call(reply: string, is_tool: IsTool): boolean
	local prose = unquoted(reply)
	local found = regex.find(OPENINGS, prose)
	if not found then
		return false
	end
	local starts_line = found.start == 1 or string.sub(prose, found.start - 1, found.start - 1) == "\n"
	local ends_reply = regex.test(ENDINGS, reply)
	if starts_line and ends_reply then
		return true
	end
	return (starts_line or ends_reply) and names_a_tool(string.sub(prose, found.start), is_tool)
end

local function as_table(value: any): { [any]: any }
	return if type(value) == "table" then value else {}
end

--- JSON or Python with no tags around it. It might be the answer, unless it names a real tool.
local function is_bare_call(reply: string, is_tool: IsTool): boolean
	local called = string.match(reply, "^%[?([%w_]+)%([%w_]+=.*%)%]?$")
	if called then
		return is_tool(called)
	end
	local ok, value = pcall(json.decode, reply, nil)
	if not ok then
		return false
	end
	local first = as_table(value).tool_calls or value
	first = as_table(first)[1] or first
	local call = as_table(as_table(first)["function"] or first)
	local has_arguments = (call.arguments or call.parameters or call.input) ~= nil
	-- With a description, it is a tool's schema.
	return has_arguments and call.description == nil and type(call.name) == "string" and is_tool(call.name)
end

function call_syntax.is_call(whole_reply: string, is_tool: IsTool): boolean
	local reply = text.trim(whole_reply)
	-- A block of code with no word around it shows nothing to anybody.
	local block = string.match(reply, "^```[%w_]*\n(.*)\n```$")
	if block and not string.find(block, "\n```", 1, true) then
		block = text.trim(block)
		return is_bare_call(block, is_tool)
			or string.find(block, "^[<%[]") ~= nil
				and names_a_tool(block, is_tool)
				and has_tagged_call(block, is_tool)
	end
	-- Compiling the expression takes longer than the rest of a short turn's end.
	local may_have_tag = string.find(reply, "<[%w:|\u{FF5C}]") or string.find(reply, "[TOOL_", 1, true)
	if (may_have_tag or string.find(reply, "to=functions.", 1, true)) and has_tagged_call(reply, is_tool) then
		return true
	end
	return is_bare_call(reply, is_tool)
end

return call_syntax
