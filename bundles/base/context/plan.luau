--!strict
-- Decides which messages a compaction takes, and which it keeps.

local size = require("./size")

local MAX_TAIL = 20000

export type Plan = {
	messages: { Message },
	--- The positions of the current request, and of what the user added while it ran.
	pinned: { [number]: boolean },
	--- The first position of the recent tail.
	tail: number,
	--- What is before the tail and not pinned.
	old: { Message },
	--- In estimated tokens: the window, and the part of it that history may fill.
	window: number,
	room: number,
}

local plan = {}

--- Marks a request that had to be rewritten, which gives it a new source and seq.
function plan.request_key(turn_start: number): string
	return `context/request-{turn_start}`
end

--- `turn_start` is the seq at which the running turn started, if one is running.
function plan.pinned(messages: { Message }, own_id: string, turn_start: number?): { [number]: boolean }
	local pinned: { [number]: boolean } = {}
	if not turn_start then
		return pinned
	end
	for position, message in messages do
		local is_new = message.role == "user" and (message.seq or 0) >= turn_start and message.source ~= own_id
		-- The message that opens a turn is its request even if a plugin sent it, as to a subagent.
		if message.key == plan.request_key(turn_start) or is_new and (not message.source or not next(pinned)) then
			pinned[position] = true
		end
	end
	return pinned
end

--- The tail never starts at a result, which would part that from its call.
local function tail_start(messages: { Message }, room: number): number
	local budget = math.min(room / 4, size.of_messages(messages) / 3, MAX_TAIL)
	local start = #messages + 1
	local tokens = 0
	for position = #messages, 1, -1 do
		local message = messages[position]
		tokens += size.of_message(message)
		if message.role ~= "tool" then
			-- The last step stays whatever its results weigh, since those can be shortened.
			local is_last = start > #messages and size.of_message(message) <= room / 2
			if tokens > budget and not is_last then
				break
			end
			start = position
		end
	end
	return start
end

--- `refused` says that the server found the request too long, whatever the window is set to.
function plan.make(agent: Agent, own_id: string, turn_start: number?, refused: boolean): Plan
	local preamble = size.of_preamble(agent)
	local messages = agent.messages()
	local usage = agent.usage()
	local estimate = preamble + size.of_messages(messages)
	-- The provider's count shows how far the estimate falls short for this text.
	local window = usage.context_window // math.clamp(usage.context / math.max(estimate, 1), 1, 2)
	if refused then
		window = math.min(window, estimate)
	end
	local room = math.max(window - preamble, window // 10)

	local pinned = plan.pinned(messages, own_id, turn_start)
	local tail = tail_start(messages, room)
	local old: { Message } = {}
	for position = 1, tail - 1 do
		if not pinned[position] then
			table.insert(old, messages[position])
		end
	end
	return { messages = messages, pinned = pinned, tail = tail, old = old, window = window, room = room }
end

return plan
