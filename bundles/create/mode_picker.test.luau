return {
	["/mode previews what a mode allows, and starts at the one in use"] = function(t)
		t.ctx.agents.preset({ name = "audit", permissions = "read-only", tools = { "read", "grep" } })
		t.type("/mode\n")
		t.contains(t.screen(), "❯ none ✓")
		t.contains(t.screen(), "Permissions  workspace")
		t.type("audit")
		t.contains(t.screen(), "Permissions  read-only")
		t.contains(t.screen(), "Tools        only read, grep")
		t.press("enter")
		t.equal(t.agent.mode, "audit")
		t.type("/mode\n")
		t.contains(t.screen(), "❯ audit ✓")
		t.type("none\n")
		t.equal(t.agent.mode, nil)
	end,

	["/mode list prints the modes, unless one has that name"] = function(t)
		t.screen()
		t.contains(t.command("/mode list"), "Investigate and plan")
		t.ctx.agents.preset({ name = "list" })
		t.command("/mode list")
		t.equal(t.agent.mode, "list")
	end,
}
