local function audit(t)
	t.mount("audit", t.ctx.plugins.reference().examples["security-audit"])
end

return {
	["lists the modes, and marks the one in use"] = function(t)
		t.contains(t.command("/mode"), "No mode is set")
		audit(t)
		t.contains(t.command("/mode"), "  security-audit  Look for security flaws")
		t.command("/mode security-audit")
		t.contains(t.command("/mode"), "* security-audit")
	end,

	["enters a mode, and leaves it with no question"] = function(t)
		audit(t)
		t.contains(t.command("/mode  security-audit "), "permissions are read-only")
		t.contains(t.command("/mode none"), "No mode is set; permissions are workspace")
		t.equal(#t.approvals, 0)
	end,

	["a slip suggests the nearest, and changes nothing"] = function(t)
		audit(t)
		t.command("/mode security-audit")
		t.fails(function()
			t.command("/mode security-adit")
		end, "`security-audit`")
		t.equal(t.agent.mode, "security-audit")
	end,
}
