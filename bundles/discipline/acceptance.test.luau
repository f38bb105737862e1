--!permissions full

local helpers = require("./fixtures/helpers")

local PROJECT = {
	["README.md"] = "# Greeter\n\nGreets people by name.\n",
	["Makefile"] = "setup:\n\tchmod +x greet.sh\ntest:\n\tsh greet.sh Ada | grep -x 'Hello, Ada'\n",
	["greet.sh"] = "echo Hello\n",
	["flake.lock"] = "{}\n",
	[".tool-versions"] = "make 4.3\n",
	[".gitlab-ci.yml"] = "test:\n  script: make test\n",
}

return {
	["a scratch repository is set up, a feature goes from failing to passing, and the audit is clean"] = function(t)
		for name, content in PROJECT do
			t.write(name, content)
		end
		local commit = helpers.commit(t)
		helpers.refused(t, "agent_discipline_audit", {}, "FAIL: 1/6 critical")
		t.agent.set_permissions("workspace")

		local outcome = t.turn("Set up the method, then greet by name.", {
			helpers.calls("agent_discipline_init"),
			helpers.calls(
				"update_feature",
				{ id = "greet", verification = "bash scripts/check.sh", status = "in_progress" }
			),
			helpers.calls("verify_feature", { id = "greet" }),
			helpers.calls("update_feature", { id = "greet", status = "passing" }),
			helpers.calls("read", { path = "greet.sh" }),
			helpers.calls("edit", { path = "greet.sh", old = "Hello", new = '"Hello, $1"' }),
			helpers.calls("verify_feature", { id = "greet" }),
			helpers.calls("agent_discipline_audit"),
			"It passes.",
		})
		local results, errors = {}, {}
		for _, message in t.agent.messages() do
			if message.role == "tool" then
				table.insert(results, message.text)
				table.insert(errors, message.error == true)
			end
		end
		t.equal({ outcome.status, errors }, { "done", { false, false, true, true, false, false, false, false } })
		t.contains(results[3], "FAILED (tests): make test")
		t.contains(results[8], "PASS: 6/6 critical, 25/25 recommended")

		t.resume()
		local feature = helpers.feature(t, "greet")
		t.equal({ feature.status, helpers.operations(t) }, { "passing", { "create", "transition", "verify" } })
		t.contains(feature.evidence, `commit: {commit} with uncommitted changes`)
		t.contains(feature.evidence, "\nHello, Ada")
		t.lacks(feature.evidence, "warning")
		t.contains(t.command("/features"), "passing (1)\n  greet")
	end,
}
