--!strict
-- Ways to make history smaller without a model. Each returns whether it changed anything.

local plan = require("./plan")
local size = require("./size")
local spill = require("./spill")
local summary = require("./summary")

local MIN_KEPT = 400
--- About what the note on a shortened message takes.
local NOTE = 300

local prune = {}

--- The message becomes this plugin's own, so that its new seq does not pass it off as the current request.
local function rewrite(agent: Agent, position: number, message: Message, content: string)
	message.text = content
	message.source = nil
	agent.replace(position, position, { message })
end

--- Shortens the long results and notes before position `stop`, as little as brings history to `tokens`.
function prune.texts(ctx: Context, agent: Agent, turn_start: number?, tokens: number, stop: number?): boolean
	local messages = agent.messages()
	local pinned = plan.pinned(messages, ctx.id, turn_start)
	local positions: { number } = {}
	local lengths: { number } = {}
	local budget = (tokens - size.of_messages(messages)) * size.BYTES_PER_TOKEN
	if budget >= 0 then
		return false
	end
	for position, message in messages do
		local is_note = message.source ~= nil and message.key ~= summary.KEY and not pinned[position]
		if
			(message.role == "tool" or is_note)
			and position < (stop or math.huge)
			and #message.text > MIN_KEPT + NOTE
		then
			table.insert(positions, position)
			table.insert(lengths, #message.text)
			budget += #message.text
		end
	end

	-- Even where other messages leave no room, the model must see something of its results.
	budget = math.max(budget, tokens * size.BYTES_PER_TOKEN // 4)
	local cap = math.max(size.fair_cap(lengths, budget) - NOTE, MIN_KEPT)
	local changed = false
	for _, position in positions do
		local message = messages[position]
		if #message.text > cap + NOTE then
			rewrite(agent, position, message, spill.shorten(ctx, message.text, cap))
			changed = true
		end
	end
	return changed
end

--- Takes out all images but those of the newest message that has any; those go once they are the last.
function prune.images(ctx: Context, agent: Agent, turn_start: number?): boolean
	local messages = agent.messages()
	local pinned = plan.pinned(messages, ctx.id, turn_start)
	local positions: { number } = {}
	for position, message in messages do
		if message.images and #message.images > 0 then
			table.insert(positions, position)
		end
	end
	if #positions > 1 then
		table.remove(positions)
	end

	for _, position in positions do
		local message = messages[position]
		message.images = nil
		if turn_start and pinned[position] then
			message.key = plan.request_key(turn_start)
		end
		rewrite(agent, position, message, `{message.text}\n[images were removed, as the request was too large]`)
	end
	return #positions > 0
end

return prune
