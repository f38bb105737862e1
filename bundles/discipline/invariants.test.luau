local steps = require("./fixtures/steps")

local function enable(t)
	t.patch('[[row]]\nid = "discipline-invariants"\ndisabled = false')
end

local function reminders(t)
	local count = 0
	for _, message in t.agent.messages() do
		count += if message.text:find("your latest work is unverified", 1, true) then 1 else 0
	end
	return count
end

local function work(name)
	return steps.calls("write", { path = name, content = "work" })
end

return {
	["it is off until its row is enabled"] = function(t)
		steps.start(t, "a", "true")
		t.equal(t.turn("go", { work("a.txt"), "Done." }).status, "done")
		t.equal(reminders(t), 0)
	end,

	["file tools and the usual commands cannot change the log or the list, by any path"] = function(t)
		enable(t)
		steps.start(t, "a", "make test")
		t.call("bash", { command = `ln -s {steps.LOG} link` })
		local log, list = t.read(steps.LOG), t.read(steps.LIST)
		local cause = "only through update_feature"
		for _, path in { steps.LOG, `src/../{steps.LIST}`, `{t.ctx.paths.workspace}/{steps.LIST}`, "link" } do
			steps.refused(t, "write", { path = path, content = "" }, cause)
			steps.refused(t, "edit", { path = path, old = "in_progress", new = "passing" }, cause)
		end
		for _, start in { "echo x >>", "sed -i s/a/b/", "rm -f", "echo x | tee", "cp /dev/null" } do
			steps.refused(t, "bash", { command = `{start} {steps.LOG}` }, cause)
		end
		steps.refused(t, "bash", { command = "rm -rf .harness" }, cause)
		t.call("bash", { command = `sed -n 1p {steps.LOG} && cp {steps.LIST} copy.json` })
		t.equal({ t.read(steps.LOG), t.read(steps.LIST), t.read("copy.json") }, { log, list, list })
	end,

	["a hand-kept list can still be written"] = function(t)
		enable(t)
		t.call("write", { path = steps.LIST, content = '[{"id": "a"}]' })
		t.equal(steps.feature(t, "a").status, "not_started")
	end,

	["a command that cannot fail is refused, also one that was stored earlier"] = function(t)
		steps.start(t, "a", "true")
		enable(t)
		steps.refused(t, "verify_feature", { id = "a" }, "succeeds whatever the code does")
		steps.refused(t, "update_feature", { id = "b", verification = "make || true" }, "succeeds whatever")
		steps.update(t, "a", { status = "not_started" })
		t.equal(steps.operations(t), { "create", "transition", "transition" })
	end,

	["unverified work gets one reminder before the turn stops"] = function(t)
		enable(t)
		steps.start(t, "a", "test -f b.txt")
		local outcome = t.turn("go", { work("a.txt"), "Done.", work("c.txt"), "b.txt is still missing." })
		t.equal({ outcome.text, reminders(t) }, { "b.txt is still missing.", 1 })
	end,

	["there is no reminder after a question, a verification, or work outside any feature"] = function(t)
		enable(t)
		t.turn("go", { work("a.txt"), "Done." })
		steps.start(t, "a", "test -f z.txt")
		t.turn("what is left?", { steps.calls("get_feature"), "Just a." })
		local outcome = t.turn("go", { work("b.txt"), steps.calls("verify_feature", { id = "a" }), "It fails." })
		t.equal({ outcome.text, reminders(t) }, { "It fails.", 0 })
	end,

	["other tools keep working while the features service is away"] = function(t)
		enable(t)
		t.patch('[[row]]\nid = "features"\ndisabled = true')
		t.equal(t.call("bash", { command = "echo hi" }), "hi")
	end,

	["a verification that never ran does not stop the reminder"] = function(t)
		enable(t)
		steps.start(t, "a", "test -f b.txt")
		t.turn("go", { work("a.txt"), steps.calls("verify_feature", { id = "typo" }), "Done.", "Not verified." })
		t.equal(reminders(t), 1)
	end,
}
