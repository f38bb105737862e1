--!strict
-- Puts a short note in place of each old result that the model can get again. It needs no model, and loses no step.

local plan = require("./plan")
local size = require("./size")
local spill = require("./spill")

--- In tokens: about what a note takes, and the least that is worth one.
local NOTE = 50
local MIN_RESULT = 150
--- Masking breaks the cache, so it must free this share of the request to be done at all.
local MIN_GAIN = 0.4

local REPEATABLE_KINDS: { [string]: boolean } = { read = true, search = true, fetch = true }

--- A command may not be safe to run twice, so its output is saved.
type Source = "call" | "file"

local mask = {}

local function sources_by_tool(agent: Agent): { [string]: Source }
	local sources: { [string]: Source } = {}
	for _, tool in agent.ctx.tools.list({ parameters = false }) do
		if tool.read_only and REPEATABLE_KINDS[tool.meta.kind or ""] then
			sources[tool.name] = "call"
		elseif tool.meta.kind == "execute" then
			sources[tool.name] = "file"
		end
	end
	return sources
end

local function note_for(ctx: Context, message: Message, source: Source): string?
	if source == "call" then
		return `[This old result was removed to save room. If you need it, make the same {message.name} call again]`
	end
	local where, is_saved = spill.save(ctx, message.text)
	local outcome = if message.error then "failure" else "result"
	return if is_saved then `[This old {outcome} was removed to save room. {where}]` else nil
end

--- The notes by position. There are none unless they bring history down to `target` tokens.
function mask.notes(ctx: Context, agent: Agent, planned: plan.Plan, target: number): { [number]: string }
	local sources = sources_by_tool(agent)
	local positions: { number } = {}
	local freed = 0
	for position = 1, planned.tail - 1 do
		local message = planned.messages[position]
		local source = message.role == "tool" and sources[message.name or ""]
		local tokens = size.of_message(message)
		local would_lose_images = source == "file" and message.images ~= nil and #message.images > 0
		if source and tokens >= MIN_RESULT and not would_lose_images then
			table.insert(positions, position)
			freed += tokens - NOTE
		end
	end

	local history = size.of_messages(planned.messages)
	local request = history + planned.window - planned.room
	if freed < request * MIN_GAIN or history - freed > target then
		return {}
	end
	local notes: { [number]: string } = {}
	for _, position in positions do
		local message = planned.messages[position]
		local note = note_for(ctx, message, sources[message.name or ""])
		if not note then
			return {}
		end
		notes[position] = note
	end
	return notes
end

--- Each result keeps its `data`, from which `file-versions` learns after a resume what the model has seen.
function mask.apply(agent: Agent, planned: plan.Plan, notes: { [number]: string })
	for position = 1, planned.tail - 1 do
		if notes[position] then
			local message = table.clone(planned.messages[position])
			message.text = notes[position]
			message.images = nil
			agent.replace(position, position, { message })
		end
	end
end

return mask
