--!strict
-- The picker of /resume, with each session's last exchange.

local text = require("@wrench/text")
local time = require("@wrench/time")

local picker = require("../lib/picker")
local words = require("../lib/words")

local MAX_SESSIONS = 200
local MAX_TITLE = 70
local MAX_SAID = 2000
local PROMPT_ROWS = 3
local ANSWER_ROWS = 6
local MINUTE = 60000

type Exchange = { prompts: number, prompt: string?, answer: string? }

local session_picker = {}

local function age(modified: number): string
	local minutes = (time.now() - modified) // MINUTE
	if minutes < 1 then
		return "just now"
	elseif minutes < 60 then
		return `{minutes} min ago`
	elseif minutes < 24 * 60 then
		return `{minutes // 60} h ago`
	end
	return time.format(modified, "%Y-%m-%d")
end

local function last_exchange(ctx: Context, id: string): Exchange
	local exchange: Exchange = { prompts = 0 }
	for _, message in ctx.session.transcript(id) do
		local said = text.head(message.text or "", MAX_SAID)
		if message.role == "user" and not message.source then
			exchange.prompts += 1
			exchange.prompt = said
			exchange.answer = nil
		elseif message.role == "assistant" and text.trim(said) ~= "" then
			exchange.answer = said
		end
	end
	return exchange
end

local function preview(id: string, exchange: Exchange, width: number): { Styled }
	local lines: { Styled } = { picker.span(`{id} · {words.counted(exchange.prompts, "prompt")}`, "muted") }
	if exchange.prompt then
		local prompt = picker.span(words.gist(exchange.prompt, MAX_SAID), "bold")
		picker.add_beside(lines, picker.span("› ", "accent"), prompt, width, PROMPT_ROWS)
	end
	if exchange.answer then
		local answer = string.gsub(text.trim(exchange.answer), "\n%s*\n", "\n")
		picker.add_beside(lines, picker.span("  "), answer, width, ANSWER_ROWS)
	end
	return lines
end

--- The workspace's other sessions, newest first.
function session_picker.items(ctx: Context, agent: Agent): { Item }
	local items: { Item } = {}
	for _, session in ctx.session.list({ limit = MAX_SESSIONS }) do
		if session.id ~= agent.id then
			local title = words.gist(session.title, MAX_TITLE)
			local label = if title == "" then session.id else title
			items[#items + 1] = { label = label, detail = age(session.modified), value = session.id }
		end
	end
	return items
end

--- The id of the chosen session.
function session_picker.choose(ctx: Context, items: { Item }): string?
	local exchanges: { [string]: Exchange } = {}
	local chosen = ctx.ui.pick({
		title = "Resume which session?",
		items = items,
		preview = function(item: Item, width: number): Lines?
			local id: string = item.value
			if not exchanges[id] then
				local is_read, result = pcall(last_exchange, ctx, id)
				if not is_read then
					return picker.span(`No preview: {result}`, "muted")
				end
				exchanges[id] = result
			end
			return preview(id, exchanges[id], width)
		end,
	})
	return chosen and chosen.value
end

return session_picker
