--!strict

local text = require("@wrench/text")

type Block = { fence: string, indent: number, lines: { string } }

local copy = {}

local function last_reply(agent: Agent): string?
	local messages = agent.messages()
	for index = #messages, 1, -1 do
		local message = messages[index]
		if message.role == "assistant" and string.find(message.text, "%S") then
			return message.text
		end
	end
	return nil
end

local function opened_by(line: string): Block?
	local indent, fence = string.match(line, "^(%s*)(```+)[^`]*$")
	if not fence then
		indent, fence = string.match(line, "^(%s*)(~~~+)")
	end
	return if indent and fence then { fence = fence, indent = #indent, lines = {} } else nil
end

--- Fenced blocks, without the indentation that a list gives them.
local function code_blocks(reply: string): { Block }
	local blocks: { Block } = {}
	local open: Block? = nil
	for _, line in text.lines(reply) do
		if not open then
			open = opened_by(line)
			blocks[#blocks + 1] = open :: any
		elseif string.find(line, `^%s*{open.fence}+%s*$`) then
			open = nil
		else
			local spaces = #(string.match(line, "^%s*") :: string)
			table.insert(open.lines, string.sub(line, math.min(spaces, open.indent) + 1))
		end
	end
	return blocks
end

local function how_to_choose(count: number): string
	return if count == 1 then "/copy 1 copies its code block" else `/copy 1 to /copy {count} copy its code blocks`
end

local function put(ctx: Context, content: string)
	if not ctx.ui.copy(content) then
		error("failed: there is no terminal here to copy through; /export saves the session in a file", 0)
	end
end

local function run(ctx: Context, line: string, agent: Agent): string
	local reply = last_reply(agent)
	if not reply then
		return "There is no reply to copy yet."
	end
	local blocks = code_blocks(reply)
	if line == "" then
		put(ctx, reply)
		return if #blocks == 0 then "Copied the last reply." else `Copied the last reply; {how_to_choose(#blocks)}.`
	end
	local block = blocks[tonumber(line) or 0]
	if not block then
		local cure = if #blocks == 0 then "/copy alone copies all of it" else how_to_choose(#blocks)
		error(`not_found: the last reply has no code block "{line}"; {cure}`, 0)
	end
	put(ctx, table.concat(block.lines, "\n"))
	return `Copied code block {line} of {#blocks}.`
end

function copy.register(ctx: Context)
	ctx.commands.register({
		name = "copy",
		description = "Copy the last reply, or its Nth code block",
		usage = "[N]",
		during_turn = true,
		run = function(line: string, agent: Agent): string?
			return run(ctx, line, agent)
		end,
		complete = function(_: string, agent: Agent): { string }
			local numbers: { string } = {}
			for index in code_blocks(last_reply(agent) or "") do
				numbers[index] = tostring(index)
			end
			return numbers
		end,
	})
end

return copy
