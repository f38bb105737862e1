--!strict
-- Lets any number of tasks wait for a condition on shared state.

local time = require("@wrench/time")

export type Signal = {
	--- Call it after each change of the state.
	notify: () -> (),
	--- Returns whether `condition` came true within `timeout`, or waits for ever without one.
	wait: (condition: () -> boolean, timeout: number?) -> boolean,
}

local signal = {}

function signal.new(ctx: Context): Signal
	-- Closing a channel wakes all who receive from it.
	local waiting: Channel? = nil

	local function notify()
		if waiting then
			waiting.close()
			waiting = nil
		end
	end

	local function wait(condition: () -> boolean, timeout: number?): boolean
		local deadline = if timeout then time.now() + timeout else nil
		while not condition() do
			local left = if deadline then deadline - time.now() else nil
			if left and left <= 0 then
				return false
			end
			local channel = waiting or ctx.channel()
			waiting = channel
			channel.receive(left)
		end
		return true
	end

	return { notify = notify, wait = wait }
end

return signal
