local LEAVE = { calls = { { name = "leave_plan", args = { plan = "1. Write a" } } } }
local WRITE = { calls = { { name = "write", args = { path = "a", content = "x" } } } }

return {
	["nothing can be changed in plan mode, by a tool or a command"] = function(t)
		t.agent.set_mode("plan")
		t.turn("go", { WRITE, { calls = { { name = "bash", args = { command = "touch a" } } } }, "done" })
		t.contains(t.requests[1].system, "plan mode")
		t.equal(t.ctx.fs.stat("a"), nil)
	end,

	["leaving shows the plan and asks; after a yes the work goes on in the same turn"] = function(t)
		t.agent.set_mode("plan")
		t.answer("once")
		t.turn("go", { LEAVE, WRITE, "done" })
		t.equal({ t.shown[1], #t.approvals, t.read("a") }, { "1. Write a", 1, "x" })
		t.equal(t.approvals[1].title, "leave plan mode")
		t.contains(t.agent.messages()[3].text, "accepted")
		t.lacks(t.requests[2].system, "plan mode")
	end,

	["after a no it stays in the mode, also across a resume"] = function(t)
		t.agent.set_mode("plan")
		t.turn("go", { LEAVE, "done" })
		t.contains(t.agent.messages()[3].text, "still in plan mode")
		t.resume()
		t.equal({ t.agent.mode, t.agent.permissions }, { "plan", "read-only" })
	end,

	["there is no leave_plan outside the mode, or for a subagent"] = function(t)
		t.fails(function()
			t.call("leave_plan", { plan = "p" })
		end, "not_found")
		t.script({ LEAVE, "done" })
		t.call("subagent", { prompt = "p", mode = "plan" })
		t.contains(t.requests[2].messages[3].text, "not_found")
	end,
}
