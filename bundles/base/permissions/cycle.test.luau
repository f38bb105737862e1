local turns = require("../fixtures/turns")

--- Where each of so many presses leads.
local function stops(t, presses)
	local seen = {}
	for index = 1, presses do
		t.press("shift+tab")
		seen[index] = t.agent.mode or t.agent.permissions
	end
	return table.concat(seen, " ")
end

return {
	["Shift+Tab goes round with no approval, and the status line follows"] = function(t)
		for _, shown in { "plan mode", "read-only", "workspace" } do
			t.press("shift+tab")
			t.contains(t.screen(), `· {shown} ·`)
		end
		t.equal(stops(t, 3), "plan read-only workspace")
		t.equal(t.approvals, {})
	end,

	["it works during a turn, and plan mode keeps what an accepted plan needs"] = function(t)
		t.screen()
		local release = turns.hold(t)
		t.equal(stops(t, 1), "plan")
		t.equal({ t.agent.permissions, t.agent.granted }, { "read-only", "workspace" })
		release()
	end,

	["it never returns to full"] = function(t)
		t.command("/permissions full")
		t.equal(stops(t, 4), "workspace plan read-only workspace")
		t.command("/permissions full")
		t.agent.set_mode("plan")
		t.equal(stops(t, 2), "read-only workspace")
	end,

	["it does not widen a read-only that it did not set"] = function(t)
		t.agent.set_permissions("read-only")
		t.equal(stops(t, 4), "plan read-only plan read-only")
	end,

	["choosing read-only by name ends the way back"] = function(t)
		t.equal(stops(t, 2), "plan read-only")
		t.command("/permissions read-only")
		t.equal(stops(t, 3), "plan read-only plan")
	end,

	["it does not leave another mode"] = function(t)
		t.ctx.agents.preset({ name = "audit", tools = { "read" } })
		t.agent.set_mode("audit")
		t.equal(stops(t, 2), "audit audit")
		t.contains(t.screen(), "does not leave audit mode")
	end,

	["without plan mode it has two stops"] = function(t)
		t.patch('[[row]]\nid = "mode-plan"\ndisabled = true')
		t.equal(stops(t, 3), "read-only workspace read-only")
	end,
}
