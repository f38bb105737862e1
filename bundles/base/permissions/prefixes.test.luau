local toml = require("@wrench/toml")

local function configure(t, config)
	t.patch(toml.encode({ row = { { id = "permissions", config = config } } }))
end

--- The approval that the line took, if any.
local function approval_for(t, command, unconfined)
	local before = #t.approvals
	pcall(t.call, "bash", { command = command, unconfined = unconfined })
	return t.approvals[before + 1]
end

return {
	["a known tool has a prefix, and no interpreter or wrapper has"] = function(t)
		local expected = {
			["cargo test a"] = "cargo test *",
			["npm run build -- --watch"] = "npm run build *",
			["pytest -k a"] = "pytest *",
			["python3 -m pip install a"] = "python3 -m pip install *",
			["gh pr view 1"] = "gh pr view *",
			["cargo test a && cargo test b"] = "cargo test *",
			["python a.py"] = false,
			["python -m timeit a"] = false,
			["bash -c 'cargo test'"] = false,
			["env cargo test"] = false,
			["A=1 cargo test"] = false,
			["npx a"] = false,
			["uv run a"] = false,
			["docker compose exec a"] = false,
			["git -c a=b status"] = false,
			["git"] = false,
			["cargo '*'"] = false,
			["cargo test $a"] = false,
			["cargo test > log"] = false,
			["cargo test; unknown"] = false,
		}
		local offered = {}
		for command in expected do
			offered[command] = approval_for(t, command, "it must").prefix or false
		end
		t.equal(offered, expected)
	end,

	["an approved prefix covers its own commands, and gives way to rules"] = function(t)
		configure(t, { allow = { "bash(head *)" }, ask = { "bash(git log --all*)" } })
		t.answer("prefix-session")
		t.equal(approval_for(t, "git log -1 | head -1", "it must").prefix, "git log *")
		t.equal(approval_for(t, "git log -2", "it must"), nil)
		for _, command in { "git logs", "git log; true", "git log $(true)", "git log > a", "git log --all" } do
			assert(approval_for(t, command, "it must"), command)
		end
		t.command("/permissions forget")
		assert(approval_for(t, "git log -2", "it must"))
	end,

	["a prefix that answers a rule does not let a command leave the sandbox"] = function(t)
		configure(t, { ask = { "bash" } })
		t.answer("prefix-always")
		t.equal(approval_for(t, "git log -1").kind, "tool")
		t.equal(approval_for(t, "git log -2", "it must").kind, "command")
	end,

	["the usual answers still hold for just the one line"] = function(t)
		t.answer("session")
		approval_for(t, "git log -1", "it must")
		t.equal(approval_for(t, "git log -1", "it must"), nil)
		assert(approval_for(t, "git log -2", "it must"))
	end,
}
