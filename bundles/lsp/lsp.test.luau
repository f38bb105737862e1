local json = require("@wrench/json")
local kit = require("./fixtures/kit")

local function effects(t)
	for _, row in t.ctx.plugins.list() do
		if row.id == "lsp" then
			return table.concat(row.effects, " ")
		end
	end
	error("there is no row")
end

local function what_the_server_saw(t)
	t.write("a.toy", "one")
	return json.decode(string.match(t.call("lsp", { action = "outline", path = "a.toy" }), "{.*}"))
end

local tests = {}

for _, mode in { "pull", "push", "noisy" } do
	tests[`an edit gets its new errors, and not those that only moved ({mode})`] = function(t)
		kit.serve(t, mode)
		t.write("a é#.toy", "one\nBAD old\n")
		local told = kit.edit(t, "a é#.toy", "one", "MEH\nmore\nBAD new")
		t.equal(told, "Edited a é#.toy at line 1.\n\npython3 reports 1 new error:\na é#.toy:3: bad new")
		t.contains(t.agent.messages(-2)[1].data.summary, ", 1 new error")
		t.equal(kit.edit(t, "a é#.toy", "more\n", ""), "Edited a é#.toy at line 2.")
	end
end

tests["of two errors with one message, the new one is reported"] = function(t)
	kit.serve(t, "pull")
	t.write("a.toy", "one\nBAD x here\n")
	t.contains(kit.edit(t, "a.toy", "one", "BAD x there"), "1 new error:\na.toy:1: bad x")
end

tests["an error that was mended is new when it returns"] = function(t)
	kit.serve(t, "pull")
	t.write("a.toy", "BAD x\n")
	t.lacks(kit.edit(t, "a.toy", "BAD", "good"), "error")
	t.contains(kit.edit(t, "a.toy", "good", "BAD"), "a.toy:1: bad x")
end

tests["every error of a new file is new, and a long list is cut"] = function(t)
	kit.serve(t, "push")
	local told = kit.turn(t, { name = "write", args = { path = "a.toy", content = string.rep("BAD x\n", 40) } })
	t.contains(told, "40 new errors")
	t.contains(told, "a.toy:15: bad x\n[and 25 more]")
end

tests["an edit is told of what it breaks in a file that was read"] = function(t)
	kit.serve(t, "pull")
	t.write("a.toy", "def one")
	t.write("b.toy", "BAD old\nuses one")
	kit.turn(t, { name = "read", args = { path = "b.toy" } })
	t.contains(kit.edit(t, "a.toy", "one", "two"), "1 new error:\nb.toy:2: no one")
end

tests["the edited file's errors come first, and a line's are not repeated"] = function(t)
	kit.serve(t, "pull")
	t.write("z.toy", "def one")
	t.write("b.toy", "uses one, uses one")
	t.contains(kit.edit(t, "z.toy", "def one", "BAD x"), "2 new errors:\nz.toy:1: bad x\nb.toy:1: no one")
end

tests["a changed declaration has the files that use it checked, though nobody read them"] = function(t)
	kit.serve(t, "pull")
	t.write("a.toy", "def one")
	t.write("b.toy", "BAD old\nuses one")
	t.contains(kit.edit(t, "a.toy", "one", "two"), "1 new error:\nb.toy:2: no one")
end

tests["a slow server holds up no edit, and its errors come with a later step"] = function(t)
	kit.serve(t, "held", 20)
	t.write("a.toy", "one\nBAD old")
	t.equal(kit.edit(t, "a.toy", "one", "BAD new"), "Edited a.toy at line 1.")
	t.write("go", "")
	local told
	repeat
		t.call("lsp", { action = "outline", path = "a.toy" })
		told = kit.turn(t)
	until told ~= ""
	t.equal(told, "python3 reports 1 new error:\na.toy:1: bad new")
	t.equal(kit.turn(t), "")
end

tests["what a command changes is followed, also in files that are not open"] = function(t)
	kit.serve(t, "pull")
	t.write("a.toy", "one\nuses far\n")
	t.write("b.toy", "def far")
	kit.edit(t, "a.toy", "one", "two")
	t.contains(kit.turn(t, { name = "bash", args = { command = "echo BAD sh >> a.toy" } }), "a.toy:3: bad sh")
	t.lacks(kit.turn(t, { name = "bash", args = { command = "mv b.toy c.toy" } }), "error")
	t.contains(kit.turn(t, { name = "bash", args = { command = "rm c.toy" } }), "a.toy:2: no far")
end

tests["what undo changes is followed"] = function(t)
	kit.serve(t, "pull")
	t.write("a.toy", "def one")
	t.contains(kit.edit(t, "a.toy", "def one", "BAD x"), "bad x")
	t.command("/undo")
	t.equal(t.call("lsp", { action = "outline", path = "a.toy" }), "1 function one")
	kit.turn(t, { name = "read", args = { path = "a.toy" } })
	t.contains(kit.edit(t, "a.toy", "def one", "BAD x"), "bad x")
end

for mode, why in { broken = "exit code 1: error: no such component", babble = "not the Language Server Protocol" } do
	tests[`a server that does not come up fails no edit, and is named once ({mode})`] = function(t)
		kit.serve(t, mode)
		t.write("a.toy", "one")
		t.equal(kit.edit(t, "a.toy", "one", "BAD x"), "Edited a.toy at line 1.")
		t.equal(kit.edit(t, "a.toy", "x", "y"), "Edited a.toy at line 1.")
		local shown = table.concat(t.shown, "\n")
		t.contains(shown, why)
		t.equal(select(2, string.gsub(shown, "servers.toy.disabled", "")), 1)
		t.fails(function()
			t.call("lsp", { action = "outline", path = "a.toy" })
		end, why)
	end
end

tests["a server that crashes is started again, three times in all"] = function(t)
	kit.serve(t, "pull")
	t.write("a.toy", "one")
	t.write("b.toy", "one")
	t.equal(kit.edit(t, "a.toy", "one", "CRASH 1"), "Edited a.toy at line 1.")
	t.contains(kit.edit(t, "b.toy", "one", "BAD x"), "bad x")
	kit.edit(t, "a.toy", "1", "2")
	t.lacks(table.concat(t.shown), "is off")
	kit.edit(t, "a.toy", "2", "3")
	t.contains(table.concat(t.shown), "out of cheese")
	t.equal(kit.edit(t, "b.toy", "x", "y"), "Edited b.toy at line 1.")
end

tests["the server's requests are answered"] = function(t)
	kit.serve(t, "tell", nil, ", settings.a.b = { deep = 1 }")
	what_the_server_saw(t)
	local saw = what_the_server_saw(t)
	t.equal(json.encode(saw.config), '[{"deep":1},null]')
	t.equal(saw.edit.applied, false)
	t.equal(saw.odd.code, -32601)
end

tests["a server is confined by the present mode, and has no proxy"] = function(t)
	kit.serve(t, "tell")
	local saw = what_the_server_saw(t)
	t.equal({ saw.proxy, saw.home, saw.workspace }, { false, false, true })
	t.agent.set_permissions("read-only")
	t.equal(what_the_server_saw(t).workspace, false)
	t.equal(t.approvals, {})
end

tests["where nothing can be confined, no server starts and nobody is asked"] = function(t)
	kit.serve(t, "pull")
	t.patch("[sandbox]\nconfine = false")
	t.write("a.toy", "one")
	t.equal(kit.edit(t, "a.toy", "one", "BAD x"), "Edited a.toy at line 1.")
	t.contains(table.concat(t.shown), "cannot be confined")
	t.equal(t.approvals, {})
end

tests["with no server, the row makes nothing"] = function(t)
	kit.serve(t, "pull", nil, ", disabled = true")
	t.equal(effects(t), "")
	t.patch('[[row]]\nid = "lsp"\nconfig.servers.toy = { command = ["no-such-server"], extensions = ["toy"] }')
	t.equal(effects(t), "")
	t.contains(table.concat(t.shown), "there is no no-such-server")
end

tests["in a plugin's test, an installed preset counts only if the config names it"] = function(t)
	t.write("bin/gopls", "")
	t.setenv("PATH", `{t.ctx.paths.workspace}/bin`)
	t.patch('[[row]]\nid = "lsp"\nconfig.presets = true')
	t.equal(t.ctx.tools.has("lsp"), false)
	t.patch('[[row]]\nid = "lsp"\nconfig.servers.go = {}')
	t.equal(t.ctx.tools.has("lsp"), true)
end

tests["other files start nothing"] = function(t)
	kit.serve(t, "pull")
	t.write("a.txt", "one")
	t.equal(kit.edit(t, "a.txt", "one", "BAD x"), "Edited a.txt at line 1.")
	t.lacks(effects(t), "process")
	t.lacks(effects(t), "agent/pre-step")
end

tests["a server that needs a project starts only in one, and brings the tool"] = function(t)
	kit.serve(t, "pull", nil, ', project = ["toy.toml"]')
	t.write("a.toy", "one")
	t.write("sub/toy.toml", "")
	t.write("sub/server.py", t.read("server.py"))
	t.write("sub/deep/a.toy", "one")
	t.lacks(kit.edit(t, "a.toy", "one", "BAD x"), "error")
	t.equal(t.ctx.tools.has("lsp"), false)
	t.contains(kit.edit(t, "sub/deep/a.toy", "one", "BAD x"), "sub/deep/a.toy:1: bad x")
	t.equal(t.ctx.tools.has("lsp"), true)
end

tests["a subagent gets its own errors"] = function(t)
	kit.serve(t, "pull")
	t.write("a.toy", "one")
	t.turn("Go.", {
		{ calls = { { name = "subagent", args = { prompt = "Break it." } } } },
		{ calls = { { name = "edit", args = { path = "a.toy", old = "one", new = "BAD x" } } } },
		"Broken.",
		"Done.",
	})
	local messages = t.requests[3].messages
	t.contains(messages[#messages].text, "a.toy:1: bad x")
	t.contains(kit.edit(t, "a.toy", "x", "x BAD y"), "1 new error:\na.toy:1: bad y")
end

tests["a user's own lsp tool wins, and errors still come"] = function(t)
	kit.serve(t, "pull")
	t.mount(
		"mine",
		[[return { inject = { "tools" }, apply = function(ctx)
			ctx.tools.register({ name = "lsp", description = "Mine.", run = function() return "mine" end })
		end }]]
	)
	t.equal(t.call("lsp", {}), "mine")
	t.write("a.toy", "one")
	t.contains(kit.edit(t, "a.toy", "one", "BAD x"), "bad x")
end

return tests
