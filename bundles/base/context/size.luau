--!strict
-- Estimating tokens as the host does, and making text fit.

local json = require("@wrench/json")
local text = require("@wrench/text")

local IMAGE_TOKENS = 1500

local size = {}

size.BYTES_PER_TOKEN = 4

function size.of_text(content: string): number
	return #content // size.BYTES_PER_TOKEN
end

function size.of_message(message: Message): number
	local tokens = 4 + size.of_text(message.text) + size.of_text(message.reasoning or "")
	for _, call in message.calls or {} :: { ToolCall } do
		tokens += 10 + size.of_text(json.encode(call.args))
	end
	return tokens + (if message.images then #message.images * IMAGE_TOKENS else 0)
end

function size.of_messages(messages: { Message }): number
	local tokens = 0
	for _, message in messages do
		tokens += size.of_message(message)
	end
	return tokens
end

function size.of_tool(tool: ToolInfo): number
	return 10 + size.of_text(tool.name .. tool.description .. json.encode(tool.parameters))
end

function size.of_preamble(agent: Agent): number
	local preamble = agent.preamble()
	local tokens = 0
	for _, section in preamble.sections do
		tokens += size.of_text(section.text)
	end
	for _, tool in preamble.tools do
		tokens += size.of_tool(tool)
	end
	return tokens
end

--- Such as 950, 1.2k, 128k or 1.5M.
function size.short(count: number): string
	if count < 1000 then
		return tostring(math.round(count))
	elseif count < 9950 then
		return string.format("%.1fk", count / 1000)
	end
	return if count < 999500 then string.format("%.0fk", count / 1000) else string.format("%.1fM", count / 1000000)
end

--- The start and the end of `content`, `bytes` in all.
function size.ends(content: string, bytes: number): string
	if #content <= bytes then
		return content
	end
	local head = text.head(content, bytes * 2 // 3)
	local tail = text.tail(content, bytes // 3)
	return `{head}\n[{#content - #head - #tail} bytes left out]\n{tail}`
end

--- The largest cap at which the lengths, each cut to cap times its weight, add up to `budget` at most.
function size.fair_cap(lengths: { number }, budget: number, weights: { number }?): number
	local low = 0
	local high = math.max(math.floor(budget), 0)
	while low < high do
		local cap = (low + high + 1) // 2
		local total = 0
		for index, length in lengths do
			total += math.min(length, cap * (if weights then weights[index] else 1))
		end
		if total <= budget then
			low = cap
		else
			high = cap - 1
		end
	end
	return low
end

return size
