--!strict
-- /context

local markdown = require("../lib/markdown")
local size = require("./size")
local summary = require("./summary")

type Part = { name: string, count: number, tokens: number }

local CACHE_BREAKS: { [string]: string } = {
	prompt = "a change of the system prompt",
	tools = "a change of the tools",
	model = "a change of model",
	effort = "a change of effort",
	history = "a change of earlier messages, such as a compaction",
	reasoning = "the removal of earlier reasoning",
	refusal = "the removal of something that the server refused",
	expired = "the provider, which had let it expire",
}

local function cache_line(usage: Usage): string
	if usage.input == 0 then
		return "Cache: no request has been made yet."
	end
	local rate = `Cache hit rate: {100 * usage.cached // usage.input}% of all input tokens.`
	local broken = usage.cache_break
	if not broken then
		return `{rate} Nothing has broken the cache.`
	end
	return `{rate} It was last broken at request {broken.request}, by {CACHE_BREAKS[broken.cause]}.`
end

local function part_of(message: Message): string
	if message.role == "tool" then
		return `Results of {markdown.code(message.name or "?")}`
	elseif message.role == "assistant" then
		return "The model's replies and calls"
	elseif message.key == summary.KEY then
		return "Summary of earlier messages"
	end
	return if message.source then `Added by {markdown.code(message.source)}` else "Your messages"
end

--- Largest first.
local function parts_of(agent: Agent): { Part }
	local parts: { Part } = {}
	local by_name: { [string]: Part } = {}
	local function add(name: string, tokens: number)
		if not by_name[name] then
			by_name[name] = { name = name, count = 0, tokens = 0 }
			table.insert(parts, by_name[name])
		end
		by_name[name].count += 1
		by_name[name].tokens += tokens
	end

	local preamble = agent.preamble()
	for _, section in preamble.sections do
		add(`Prompt section {markdown.code(section.name)}`, size.of_text(section.text))
	end
	for _, tool in preamble.tools do
		add("Tool schemas", size.of_tool(tool))
	end
	for _, message in agent.messages() do
		add(part_of(message), size.of_message(message))
	end
	table.sort(parts, function(a: Part, b: Part): boolean
		return if a.tokens == b.tokens then a.name < b.name else a.tokens > b.tokens
	end)
	return parts
end

local function usage_report(agent: Agent): string
	local usage = agent.usage()
	local estimate = 0
	local function share(tokens: number): string
		return string.format("%.1f%%", 100 * tokens / usage.context_window)
	end

	local rows: { { string } } = {}
	for index, part in parts_of(agent) do
		estimate += part.tokens
		rows[index] = { part.name, tostring(part.count), size.short(part.tokens), share(part.tokens) }
	end
	-- Before the first request the host has not counted the prompt and the tools.
	local used = if usage.requests > 0 then usage.context else estimate
	local cost = if usage.cost then string.format(", costing $%.4f", usage.cost) else ""
	return table.concat({
		`About {size.short(used)} of {size.short(usage.context_window)} tokens are in use ({share(used)}).`,
		markdown.table({ "Part", "Count", "Tokens (estimated)", "Of the window" }, rows),
		`So far: {size.short(usage.input)} tokens in ({size.short(usage.cached)} cached) `
			.. `and {size.short(usage.output)} out{cost}.`,
		cache_line(usage),
	}, "\n\n")
end

return usage_report
