local function calling(name, args)
	return { calls = { { name = name, args = args or {} } } }
end

local function laps(count, ...)
	local replies = {}
	for _ = 1, count do
		for _, reply in { ... } do
			table.insert(replies, reply)
		end
	end
	table.insert(replies, "done")
	return replies
end

local function said(t, part)
	local count = 0
	for _, message in t.agent.messages() do
		count += if message.text:find(part, 1, true) then 1 else 0
	end
	return count
end

--- A tool that always gives the same result. As an editing tool, it is not taken to wait on a slow machine.
local function steady_tool(t, name, run)
	t.ctx.tools.register({
		name = name,
		description = name,
		meta = { kind = "edit" },
		run = run or function()
			return "same"
		end,
	})
end

local NUDGE = "nothing new in between"
local READ = calling("read", { path = "a" })

return {
	["the same read gets two nudges, and then the turn stops"] = function(t)
		t.write("a", "text")
		local outcome = t.turn("go", laps(300, READ))
		t.equal(outcome.status, "stopped")
		t.contains(outcome.error, "9 times the same read call")
		t.equal(#t.requests, 9)
		t.contains(t.requests[4].messages[8].text, "same read call 3 times")
		t.equal(said(t, NUDGE), 2)
	end,

	["the same failure keeps its own nudge, and stops too"] = function(t)
		t.equal(t.turn("go", laps(300, READ)).status, "stopped")
		t.equal({ said(t, "Do not repeat it"), said(t, NUDGE), #t.requests }, { 3, 0, 9 })
	end,

	["an edit that is made and taken back, over and over, is a circle"] = function(t)
		t.write("a", "one")
		local there = calling("edit", { path = "a", old = "one", new = "two" })
		local back = calling("edit", { path = "a", old = "two", new = "one" })
		t.equal(t.turn("go", laps(20, there, READ, back)).status, "stopped")
		t.equal(said(t, NUDGE), 2)
	end,

	["equal calls in one reply count once, since the model has heard nothing yet"] = function(t)
		t.write("a", "text")
		t.equal(t.turn("go", laps(2, { calls = table.create(12, READ.calls[1]) })).status, "done")
		t.equal(said(t, NUDGE), 0)
	end,

	["a result that changes is progress, also for the calls around it"] = function(t)
		local count = 0
		steady_tool(t, "check")
		steady_tool(t, "next", function()
			count += 1
			return tostring(count)
		end)
		t.equal(t.turn("go", laps(12, calling("next"), calling("check"))).status, "done")
		t.equal(said(t, NUDGE), 0)
	end,

	["polling with a sleep is no circle"] = function(t)
		t.write("a", "not yet")
		t.equal(t.turn("go", laps(10, calling("bash", { command = "sleep 0" }), READ)).status, "done")
		t.equal(said(t, NUDGE), 0)
	end,

	["a call that waits out its timeout is no circle"] = function(t)
		t.ctx.tools.register({
			name = "await",
			description = "Waits.",
			parameters = { type = "object", properties = { timeout = { type = "number" } } },
			run = function()
				t.ctx.sleep(5)
				return "still running"
			end,
		})
		t.equal(t.turn("go", laps(10, calling("await", { timeout = 0.002 }))).status, "done")
		t.equal(said(t, NUDGE), 0)
	end,

	["each turn starts afresh"] = function(t)
		t.write("a", "text")
		for _ = 1, 3 do
			t.turn("go", laps(2, READ))
		end
		t.equal(said(t, NUDGE), 0)
	end,

	["nudge_after = 0 turns it off"] = function(t)
		t.patch('[[row]]\nid = "context"\nconfig = { nudge_after = 0 }')
		t.write("a", "text")
		t.equal(t.turn("go", laps(12, READ)).status, "done")
		t.equal(said(t, NUDGE), 0)
	end,

	["polling something that still runs is no circle, until it has ended"] = function(t)
		t.call("job_start", { command = "exec sleep 600" })
		t.equal(t.turn("go", laps(10, calling("job", { action = "output", id = 1 }))).status, "done")
		t.equal(said(t, NUDGE), 0)
		steady_tool(t, "ended", function()
			return "same", { running = false }
		end)
		t.equal(t.turn("go", laps(10, calling("ended"))).status, "stopped")
	end,
}
