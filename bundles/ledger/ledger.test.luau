--!strict
--!permissions full

local hash = require("@wrench/hash")
local kit = require("./fixtures/kit")

local READ = { name = "read", args = { path = "a.txt" } }

local GUARD = [[return {
	permissions = { guard = true },
	apply = function(ctx)
		ctx.on("tools/pre-execute", function(call)
			return ({ bash = { kind = "deny", reason = "no shell" }, glob = { kind = "ask" } })[call.name]
		end)
	end,
}]]

local LABELLER = [[return {
	inject = { "tools" },
	apply = function(ctx)
		ctx.on("ledger/describe", function() return { class = "demo" } end)
		ctx.tools.register({ name = "probe", description = "Probe.", run = function()
			return "ok", { evidence = { class = "forged", source = "line\none\27[31m", count = 3 } }
		end })
	end,
}]]

return {
	["a call is entered with hashes, not with its content"] = function(t: Test)
		t.write("a.txt", "alpha")
		local output = t.call("read", READ.args)
		local entry = kit.entries(t)[1]
		t.equal({ entry.seq, entry.tool, entry.caller, entry.outcome }, { 1, "read", "user", "ok" })
		t.equal({ entry.args, entry.result }, { hash.sha256('{"path":"a.txt"}'), hash.sha256(output) })
		t.lacks(t.read(kit.path(t)), "alpha")
	end,

	["denials, refusals, approvals and failures are told apart"] = function(t: Test)
		t.mount("rules", GUARD)
		pcall(t.call, "bash", { command = "true" })
		pcall(t.call, "glob", { pattern = "*" })
		t.answer("once")
		t.call("glob", { pattern = "*" })
		pcall(t.call, "read", { path = "missing.txt" })
		pcall(t.call, "no_such_tool", {})
		local seen = {}
		for index, entry in kit.entries(t) do
			seen[index] = `{entry.outcome} {entry.by} {entry.asked}`
		end
		t.equal(
			seen,
			{ "denied rules false", "denied user true", "ok nil true", "error nil false", "denied host false" }
		)
		t.contains(kit.entries(t)[1].reason, "no shell")
	end,

	["a turn is one task, with its subagent's calls, and its receipt has range and head"] = function(t: Test)
		kit.work(t, 1)
		local delegate = { name = "subagent", args = { prompt = "Read it." } }
		t.turn(
			"Look\ntwice",
			{ { calls = { READ, READ } }, { calls = { delegate } }, { calls = { READ } }, "Seen.", "Done." }
		)
		local receipt, entries = kit.json(t, "receipt"), kit.entries(t)
		t.equal({ receipt.title, receipt.status, receipt.calls }, { "Look twice", "done", 4 })
		t.equal({ receipt.first, receipt.last, receipt.head }, { 2, 5, entries[5].hash })
		t.equal(#kit.json(t, "receipt", "list"), 2)
	end,

	["a turn with no calls gets a receipt too"] = function(t: Test)
		t.turn("Hello", { "Hi." })
		t.contains(t.command("/receipt"), "Calls:   0")
		t.equal(select(2, t.subcommand("ledger", { "verify" })), 0)
	end,

	["a plugin's labels win over a tool's own, and stay one clean line"] = function(t: Test)
		t.mount("labeller", LABELLER)
		t.call("probe")
		t.equal(kit.entries(t)[1].labels, { class = "demo", source = "line one" })
	end,

	["calls are denied while the ledger cannot be written, and those denials are entered later"] = function(t: Test)
		t.ctx.fs.mkdir(kit.path(t))
		t.fails(function()
			t.call("write", { path = "new.txt", content = "x" })
		end, "cannot be written")
		t.equal(t.ctx.fs.stat("new.txt"), nil)
		t.ctx.fs.remove(kit.path(t))
		kit.work(t, 1)
		local entries = kit.entries(t)
		t.equal({ entries[1].tool, entries[1].by, entries[2].outcome }, { "write", "ledger", "ok" })
		t.equal(kit.json(t, "ledger", "verify").receipts, 2)
	end,

	["nothing is chained to a damaged last line"] = function(t: Test)
		kit.work(t, 1)
		kit.put(t, { (string.gsub(kit.lines(t)[1], '"ok"', '"no"')) })
		t.fails(function()
			kit.work(t, 1)
		end, "its last line was changed")
		t.equal(#kit.lines(t), 1)
	end,

	["half a line from a crash is moved aside, and the chain says so"] = function(t: Test)
		kit.work(t, 1)
		t.ctx.fs.write(kit.path(t), '{"v":1,"seq":2,"ti', { mode = "append" })
		local before = kit.json(t, "ledger", "verify")
		t.equal(before.ok, true)
		t.contains(before.note, "line 2 is unfinished")
		kit.work(t, 1)
		local repair = kit.entries(t)[2]
		t.equal(repair.outcome, "repair")
		t.equal(t.read(`{kit.folder(t)}/{string.match(repair.reason, "torn/%S+")}`), '{"v":1,"seq":2,"ti')
		t.equal(kit.json(t, "ledger", "verify").lines, 3)
	end,

	["a whole last line that lost only its ending is kept"] = function(t: Test)
		kit.work(t, 1)
		t.write(kit.path(t), kit.lines(t)[1])
		kit.work(t, 1)
		t.equal(kit.entries(t)[2].tool, "read")
		t.equal(kit.json(t, "ledger", "verify").ok, true)
	end,

	["a task ends when the plugin that opened it is unloaded"] = function(t: Test)
		t.mount(
			"opener",
			[[return { inject = { "commands", "ledger" }, apply = function(ctx)
				ctx.commands.register({ name = "begin", description = "Opens a task", run = function(_, agent)
					ctx.ledger.open(agent, "left open")
				end })
			end }]]
		)
		t.command("/begin")
		kit.work(t, 1)
		t.ctx.plugins.disable("opener")
		t.turn("later", { "Done." })
		local listed = kit.json(t, "receipt", "list")
		t.equal(#listed, 2)
		t.equal({ listed[1].title, listed[1].status, listed[1].calls }, { "left open", "cancelled", 1 })
		t.equal(listed[2].title, "later")
	end,

	["read-only permissions do not stop the record"] = function(t: Test)
		t.agent.set_permissions("read-only")
		kit.work(t, 1)
		t.equal(kit.json(t, "receipt").calls, 1)
	end,

	["with the ledger switched off, verifying fails"] = function(t: Test)
		t.ctx.plugins.disable("ledger")
		t.fails(function()
			t.subcommand("ledger", { "verify" })
		end, "the row ledger is not active")
		t.ctx.plugins.enable("ledger")
		t.contains(t.command("/ledger verify"), "intact")
	end,

	["wrong usage exits 2, and a receipt's id cannot be a path"] = function(t: Test)
		for _, words in { { "verfy" }, { "show", "0" }, { "show", "--all" }, { "path", "x" } } do
			local output, status = t.subcommand("ledger", words)
			t.contains(output, "usage: ledger")
			t.equal(status, 2)
		end
		t.fails(function()
			t.subcommand("receipt", { "../../config" })
		end, "there is no receipt")
		t.equal(t.complete("/ledger v"), { "verify" })
	end,

	["each change of an edit is an entry, and none is left open"] = function(t: Test)
		t.write("a.txt", "a b")
		t.call("edit", { path = "a.txt", edits = { { old = "a", new = "1" }, { old = "b", new = "2" } } })
		local outcomes = {}
		for _, entry in kit.entries(t) do
			if entry.tool == "edit" then
				table.insert(outcomes, entry.outcome)
			end
		end
		t.equal(outcomes, { "ok", "ok" })
		local _, status = kit.json(t, "ledger", "verify")
		t.equal(status, 0)
	end,
}
