local helpers = require("./fixtures/helpers")

local DECLARING_TOOL = [[
return {
	inject = { "tools" },
	apply = function(ctx)
		ctx.tools.register({
			name = "batch",
			description = "Declares what it would touch, and does nothing.",
			parameters = { type = "object" },
			touches = function(args)
				return { reads = args.inputs, writes = args.outputs, commands = args.lines }
			end,
			run = function()
				return "ran"
			end,
		})
	end,
}
]]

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
	return helpers.calls("write", { path = name, content = "work" })
end

return {
	["it is off until its row is enabled"] = function(t)
		helpers.start(t, "a", "true")
		t.equal(t.turn("go", { work("a.txt"), "Done." }).status, "done")
		t.equal(reminders(t), 0)
	end,

	["file tools and the usual commands cannot change the log or the list, by any path"] = function(t)
		enable(t)
		helpers.start(t, "a", "make test")
		t.call("bash", { command = `ln -s {helpers.LOG} link` })
		local log, list = t.read(helpers.LOG), t.read(helpers.LIST)
		local cause = "only through update_feature"
		for _, path in { helpers.LOG, `src/../{helpers.LIST}`, `{t.ctx.paths.workspace}/{helpers.LIST}`, "link" } do
			helpers.refused(t, "write", { path = path, content = "" }, cause)
			helpers.refused(t, "edit", { path = path, old = "in_progress", new = "passing" }, cause)
		end
		for _, start in { "echo x >>", "sed -i s/a/b/", "rm -f", "echo x | tee", "cp /dev/null" } do
			helpers.refused(t, "bash", { command = `{start} {helpers.LOG}` }, cause)
		end
		helpers.refused(t, "bash", { command = "rm -rf .harness" }, cause)
		t.call("bash", { command = `sed -n 1p {helpers.LOG} && cp {helpers.LIST} copy.json` })
		t.equal({ t.read(helpers.LOG), t.read(helpers.LIST), t.read("copy.json") }, { log, list, list })
	end,

	["a tool is judged by the writes and commands that it declares"] = function(t)
		enable(t)
		helpers.start(t, "a", "make test")
		t.mount("batch", DECLARING_TOOL)
		local cause = "only through update_feature"
		helpers.refused(t, "batch", { outputs = { "notes.txt", helpers.LOG } }, cause)
		helpers.refused(t, "batch", { lines = { "ls", `rm {helpers.LIST}` } }, cause)
		helpers.refused(t, "batch", { path = helpers.LOG, outputs = { "notes.txt" } }, cause)
		t.equal(t.call("batch", { inputs = { helpers.LOG }, outputs = { "notes.txt" } }), "ran")
	end,

	["a hand-kept list can still be written"] = function(t)
		enable(t)
		t.call("write", { path = helpers.LIST, content = '[{"id": "a"}]' })
		t.equal(helpers.feature(t, "a").status, "not_started")
	end,

	["a command that cannot fail is refused, also one that was stored earlier"] = function(t)
		helpers.start(t, "a", "true")
		enable(t)
		helpers.refused(t, "verify_feature", { id = "a" }, "succeeds whatever the code does")
		helpers.refused(t, "update_feature", { id = "b", verification = "make || true" }, "succeeds whatever")
		helpers.update(t, "a", { status = "not_started" })
		t.equal(helpers.operations(t), { "create", "transition", "transition" })
	end,

	["unverified work gets one reminder before the turn stops"] = function(t)
		enable(t)
		helpers.start(t, "a", "test -f b.txt")
		local outcome = t.turn("go", { work("a.txt"), "Done.", work("c.txt"), "b.txt is still missing." })
		t.equal({ outcome.text, reminders(t) }, { "b.txt is still missing.", 1 })
	end,

	["there is no reminder after a question, a verification, or work outside any feature"] = function(t)
		enable(t)
		t.turn("go", { work("a.txt"), "Done." })
		helpers.start(t, "a", "test -f z.txt")
		t.turn("what is left?", { helpers.calls("get_feature"), "Just a." })
		local outcome = t.turn("go", { work("b.txt"), helpers.calls("verify_feature", { id = "a" }), "It fails." })
		t.equal({ outcome.text, reminders(t) }, { "It fails.", 0 })
	end,

	["other tools keep working while the features service is away"] = function(t)
		enable(t)
		t.patch('[[row]]\nid = "features"\ndisabled = true')
		t.equal(t.call("bash", { command = "echo hi" }), "hi")
	end,

	["a verification that never ran does not stop the reminder"] = function(t)
		enable(t)
		helpers.start(t, "a", "test -f b.txt")
		t.turn("go", { work("a.txt"), helpers.calls("verify_feature", { id = "typo" }), "Done.", "Not verified." })
		t.equal(reminders(t), 1)
	end,
}
