--- What became of a command: whether it was let through, and how often the user was asked.
local function fate(t, tool, args)
	local asked = #t.approvals
	local ok = pcall(t.call, tool, args)
	return { ok, #t.approvals - asked }
end

local function judged(t, rules, args, expected)
	t.patch(`[[row]]\nid = "permissions"\nconfig = \{ {rules} }`)
	t.equal({ fate(t, "bash", args), fate(t, "job_start", args) }, { expected, expected })
end

return {
	["deny and ask rules bind a job as they bind bash"] = function(t)
		-- Denies and asks add up, so the widest come last.
		judged(t, 'deny = ["bash(touch *)"]', { command = "true && touch a" }, { false, 0 })
		judged(t, 'deny = ["write(a)"]', { command = "echo > a" }, { false, 0 })
		judged(t, 'ask = ["bash"]', { command = "true" }, { false, 1 })
		judged(t, 'deny = ["bash"]', { command = "true" }, { false, 0 })
	end,

	["allow rules hold for a job as they do for bash"] = function(t)
		judged(t, 'allow = ["bash"]', { command = "true", unconfined = "a test" }, { true, 0 })
		judged(t, 'allow = ["bash(echo *)"]', { command = "true", unconfined = "a test" }, { false, 1 })
		judged(t, 'ask = ["bash"], allow = ["bash(echo *)"]', { command = "echo hi" }, { true, 0 })
		judged(t, 'ask = ["bash(echo *)"], allow = ["bash(echo hi)"]', { command = "echo hi" }, { true, 0 })
	end,

	["a job is confined as bash is"] = function(t)
		t.agent.set_permissions("read-only")
		if pcall(t.call, "job_start", { command = "touch a" }) then
			t.call("job", { action = "wait", id = 1 })
		end
		t.equal(t.ctx.fs.stat("a"), nil)
	end,
}
