return {
	["the prompt says where the agent works and what it may do"] = function(t)
		t.turn("hi", { "hello" })
		local system = t.requests[1].system
		t.contains(system, "You are Wrench")
		t.contains(system, `Workspace: {t.agent.cwd}`)
		t.contains(system, `Platform: {t.ctx.app.info().platform}`)
		t.contains(system, "Permissions: workspace")
	end,

	["the prompt is the same in every turn, and after a resume"] = function(t)
		t.turn("one", { "1" })
		t.turn("two", { "2" })
		t.resume()
		t.turn("three", { "3" })
		t.equal(t.requests[2].system, t.requests[1].system)
		t.equal(t.requests[3].system, t.requests[1].system)
	end,

	["the prompt follows the permission mode"] = function(t)
		t.agent.set_permissions("read-only")
		t.turn("hi", { "hello" })
		t.contains(t.requests[1].system, "Permissions: read-only")
	end,
}
