--!permissions full

local function calling(name, args)
	return { calls = { { name = name, args = args } } }
end

local function bash(command)
	return calling("bash", { command = command })
end

local function write(path, content)
	return calling("write", { path = path, content = content })
end

local function work(t, prompt, ...)
	local replies = { ... }
	table.insert(replies, "done")
	t.equal(t.turn(prompt, replies).status, "done")
end

local function exists(t, path)
	return t.ctx.fs.stat(path) ~= nil
end

local function logged(t)
	local kinds = {}
	for _, record in t.ctx.session.read(t.agent.id) do
		if record.plugin == "undo" then
			table.insert(kinds, record.kind)
		end
	end
	return kinds
end

return {
	["/undo takes back the conversation, and what tools and commands changed"] = function(t)
		t.write("a", "old\r\n")
		t.write("dir/gone", "\0bytes")
		work(t, "first")
		work(t, "second", write("a", "new"), bash("rm -r dir; echo x > dir; mkdir new; echo x > 'new/ü b'"))
		local said = t.command("/undo")
		t.equal({ t.read("a"), t.read("dir/gone"), exists(t, "new/ü b") }, { "old\r\n", "\0bytes", false })
		t.equal(#t.agent.messages(), 2)
		t.contains(said, "restored `a`")
		t.lacks(said, "Not restored")
	end,

	["the prompt comes back as it was typed, without what it attached"] = function(t)
		t.write("a.txt", "content")
		t.screen()
		work(t, "mend @a.txt\n\nsoon")
		t.command("/undo")
		t.equal((t.ctx.ui.draft()), "mend @a.txt\n\nsoon")
	end,

	["it goes back turn by turn, also after a resume and in a fork"] = function(t)
		work(t, "one", write("a", "1"))
		work(t, "two", write("a", "2"))
		t.resume()
		t.command("/undo")
		t.equal(t.read("a"), "1")
		t.command("/fork")
		t.command("/undo")
		t.equal({ exists(t, "a"), #t.agent.messages() }, { false, 0 })
		t.contains(t.command("/undo"), "no turn")
	end,

	["/rewind takes back a turn and all after it, by number or by choice"] = function(t)
		for number = 1, 4 do
			work(t, `prompt {number}`, write("a", tostring(number)))
		end
		t.contains(t.command("/rewind"), "/rewind TURN")
		t.fails(function()
			t.command("/rewind 5")
		end, "from 1 to 4")
		t.contains(t.command("/rewind 3"), "Nothing was taken back")
		t.contains(t.shown[#t.shown - 1], "turn 4: prompt 4\nThat will:\n- restore `a`")
		t.answer("Take them back")
		t.contains(t.command("/rewind 3"), "2 turns")
		t.equal(t.read("a"), "2")
		t.answer("turn 2: prompt 2")
		t.command("/rewind")
		t.equal({ t.read("a"), #t.agent.messages() }, { "1", 4 })
	end,

	["a number in answer to /rewind is the turn's own, as after the command"] = function(t)
		for number = 1, 4 do
			work(t, `prompt {number}`, write("a", `{number}`))
		end
		t.answer("2", "Take them back")
		t.contains(t.command("/rewind"), "3 turns")
		t.equal(t.read("a"), "1")
	end,

	["a file that the user changed since is left, and named, if they say so"] = function(t)
		work(t, "go", write("a", "agent"), write("b", "agent"))
		t.write("a", "mine")
		t.write("other", "mine")
		t.contains(t.command("/undo"), "Nothing was taken back")
		t.equal({ t.read("b"), #t.agent.messages() }, { "agent", 6 })
		t.answer("Keep them as they are")
		t.contains(t.command("/undo"), "`a`: it has changed since")
		t.equal({ t.read("a"), t.read("other"), exists(t, "b") }, { "mine", "mine", false })
	end,

	["the user may cancel, or have it overwritten"] = function(t)
		t.write("a", "old")
		work(t, "go", write("a", "agent"))
		t.write("a", "mine")
		t.answer("Cancel", "Overwrite them")
		t.command("/undo")
		t.equal({ t.read("a"), #t.agent.messages() }, { "mine", 4 })
		t.command("/undo")
		t.equal(t.read("a"), "old")
		t.command("/redo")
		t.equal(t.read("a"), "mine")
	end,

	["the user's edit between two rewound turns is not lost unasked"] = function(t)
		t.write("b", "old")
		work(t, "one", bash("echo 1 > a"))
		t.write("a", "mine\n")
		t.write("b", "mine")
		work(t, "two", bash("echo 2 >> a; echo 2 > b"))
		t.answer("Take them back", "Keep them as they are")
		t.command("/rewind 1")
		t.equal({ t.read("a"), t.read("b") }, { "mine\n2\n", "mine" })
	end,

	["ignored files come back if write or edit changed them"] = function(t)
		t.write(".gitignore", "build/\n")
		t.write("build/a", "old")
		t.write("build/b", "old")
		local edit = calling("edit", { path = "build/a", old = "old", new = "new" })
		work(t, "go", bash("true"), edit, write("build/a", "newer"), write("build/c", "new"))
		t.command("/undo")
		t.equal({ t.read("build/a"), t.read("build/b"), exists(t, "build/c") }, { "old", "old", false })
	end,

	["ignored files come back if a tool declares that it writes them"] = function(t)
		t.mount(
			"stamper",
			[[return { inject = { "tools", "fs" }, permissions = { write = "session" }, apply = function(ctx)
				ctx.tools.register({
					name = "stamp",
					description = "Stamp two files.",
					touches = function() return { writes = { "build/a", "build/b" } } end,
					run = function() ctx.fs.write("build/a", "new") ctx.fs.write("build/b", "new") return "ok" end,
				})
			end }]]
		)
		t.write(".gitignore", "build/\n")
		t.write("build/a", "old")
		t.write("build/b", "old")
		work(t, "go", calling("stamp", {}))
		t.equal(t.read("build/b"), "new")
		t.command("/undo")
		t.equal({ t.read("build/a"), t.read("build/b") }, { "old", "old" })
	end,

	["a call that is denied takes no snapshot"] = function(t)
		t.command("/permissions deny bash(touch *)")
		work(t, "go", bash("touch a"))
		t.equal(logged(t), { "turn" })
	end,

	["a file that a command made and edit then changed is removed"] = function(t)
		work(t, "go", bash("echo old > a"), calling("edit", { path = "a", old = "old", new = "new" }))
		t.command("/undo")
		t.equal(exists(t, "a"), false)
	end,

	["files that a change to .gitignore brought to light are not removed"] = function(t)
		t.write(".gitignore", "local\n")
		t.write("local", "mine")
		work(t, "go", write(".gitignore", ""), bash("touch new"))
		t.command("/undo")
		t.equal({ t.read("local"), t.read(".gitignore"), exists(t, "new") }, { "mine", "local\n", false })
	end,

	[".git and files outside the workspace are left alone, and named"] = function(t)
		local outside = `{t.ctx.paths.home}/note`
		t.write(".git/HEAD", "old")
		work(t, "go", write(".git/HEAD", "new"), write(outside, "new"), bash("echo x > .git/index"))
		local said = t.command("/undo")
		t.equal({ t.read(".git/HEAD"), t.read(".git/index"), t.read(outside) }, { "new", "x\n", "new" })
		t.contains(said, ".git/HEAD")
		t.contains(said, outside)
	end,

	["a file too large to record is named"] = function(t)
		t.call("bash", { command = "truncate -s 17M big" })
		work(t, "go", bash("echo x > big"))
		t.contains(t.command("/undo"), "`big`: it was too large")
	end,

	["the changes of subagents that run at once belong to the turn"] = function(t)
		local function child(request)
			return if #request.messages == 1 then write(request.messages[1].text, "new") else "ok"
		end
		t.write("a", "old")
		local calls = { { name = "subagent", args = { prompt = "a" } }, { name = "subagent", args = { prompt = "b" } } }
		work(t, "go", { calls = calls }, child, child, child, child)
		t.equal({ t.read("a"), t.read("b") }, { "new", "new" })
		t.command("/undo")
		t.equal({ t.read("a"), exists(t, "b") }, { "old", false })
	end,

	["reading, and calls outside a turn, take no snapshot; a call that changes files takes two"] = function(t)
		t.call("write", { path = "a", content = "x" })
		work(t, "look", calling("subagent", { prompt = "p" }), calling("read", { path = "a" }), "seen")
		t.call("bash", { command = "true" })
		t.equal(logged(t), { "turn" })
		work(t, "change", write("a", "y"))
		t.equal(logged(t), { "turn", "turn", "before", "after" })
	end,

	["a cancelled turn can be taken back, but not a running one"] = function(t)
		local refusal
		t.turn("go", {
			write("a", "x"),
			function()
				refusal = select(2, pcall(t.command, "/undo"))
				t.agent.cancel()
				return "late"
			end,
		})
		t.contains(refusal, "a turn is running")
		t.command("/undo")
		t.equal(exists(t, "a"), false)
	end,

	["a reload in the middle of a turn loses nothing"] = function(t)
		work(t, "go", write("a", "x"), function()
			t.ctx.plugins.reload("undo")
			return write("b", "x")
		end)
		t.command("/undo")
		t.equal({ exists(t, "a"), exists(t, "b") }, { false, false })
	end,

	["with read-only permissions it refuses, and keeps what it would need"] = function(t)
		work(t, "go", write("a", "x"))
		t.agent.set_permissions("read-only")
		t.fails(function()
			t.command("/undo")
		end, "read-only")
		t.agent.set_permissions("workspace")
		t.command("/undo")
		t.equal(exists(t, "a"), false)
	end,

	["where snapshots fail, that is said once, tools run, and the conversation is undone"] = function(t)
		t.call("bash", { command = "truncate -s 15M $(seq -f big%g 80)" })
		work(t, "one", bash("printf 1 > a"))
		work(t, "two", bash("printf 2 > a"))
		t.equal(#t.shown, 1)
		t.contains(t.shown[1], "limit:")
		t.contains(t.command("/undo"), "Not restored")
		t.equal({ t.read("a"), #t.agent.messages() }, { "2", 4 })
	end,

	["attached plugins and the to-do list go back too"] = function(t)
		local source = 'return { inject = { "tools" }, apply = function(ctx) ctx.tools.register({ name = "hello", '
			.. 'description = "Greet.", run = function() return "hi" end }) end }'
		local todo = calling("todo", { items = { { text = "a", status = "done" } } })
		work(t, "attach", calling("plugin_attach", { name = "hello", source = source }), todo)
		work(t, "detach", calling("plugin_detach", { name = "hello" }))
		t.contains(t.command("/undo"), "restored the plugin `hello`")
		t.equal(t.call("hello"), "hi")
		t.contains(t.command("/undo"), "detached the plugin `hello`")
		t.equal(pcall(t.call, "hello"), false)
		t.contains(t.command("/todo"), "empty")
		t.contains(t.command("/redo"), "restored the plugin `hello`")
		t.lacks(t.command("/todo"), "empty")
		t.contains(t.command("/redo"), "detached the plugin `hello`")
		t.contains(t.command("/redo"), "nothing to bring back")
	end,

	["a moved file or folder goes back, even if it is huge or ignored"] = function(t)
		t.write(".gitignore", ".env\nmodules/\nbuild/\n")
		for _, file in { ".env", "src/a", "src/.env", "src/modules/m", "modules/m", "docs/d" } do
			t.write(file, file)
		end
		t.call("bash", { command = "truncate -s 20M video" })
		local function listing()
			return t.call("bash", { command = "find . -printf '%p %y\\n' | sort" })
		end
		local before = listing()
		local moves = bash("mv .env .env.local; mv src lib; mv modules vendor; mv docs build; mv video clip")
		work(t, "go", moves, bash("mv clip intro; echo new > video"))
		local after = listing()
		t.lacks(t.command("/undo"), "Not restored")
		t.equal({ listing(), t.ctx.fs.stat("video").size }, { before, 20 * 1024 * 1024 })
		t.lacks(t.command("/redo"), "Not restored")
		t.equal({ listing(), t.read("video") }, { after, "new\n" })
	end,

	["an ignored file that was moved and then rewritten stays"] = function(t)
		t.write(".gitignore", ".env\n")
		t.write(".env", "key=old")
		work(t, "go", bash("mv .env local"), calling("edit", { path = "local", old = "old", new = "new" }))
		t.contains(t.command("/undo"), "what became of .env")
		t.equal(t.read("local"), "key=new")
	end,

	["a file that was moved out of an ignored folder stays"] = function(t)
		t.write(".gitignore", "build/\n")
		t.write("build/model", "only copy")
		-- The file is told by its age, so the clock of the file system has to move on.
		t.call("bash", { command = "until [ tick -nt build/model ]; do touch tick; done" })
		work(t, "go", bash("mv build/model model"))
		t.contains(t.command("/undo"), "existed before")
		t.equal(t.read("model"), "only copy")
	end,

	["a file that was taken out of a moved, ignored folder stays"] = function(t)
		t.write(".gitignore", "build/\n")
		t.write("build/model", "only copy")
		work(t, "go", bash("mv build out"), bash("mv out/model model"))
		t.contains(t.command("/undo"), "came from an ignored folder")
		t.equal({ t.read("model"), exists(t, "build"), exists(t, "out") }, { "only copy", true, false })
	end,

	["what changes between a turn's calls is not the turn's"] = function(t)
		t.write("b", "old")
		work(t, "go", bash("echo 1 > a"), function()
			t.write("b", "mine")
			t.write("new", "mine")
			return bash("echo 2 > a")
		end)
		t.command("/undo")
		t.equal({ exists(t, "a"), t.read("b"), t.read("new") }, { false, "mine", "mine" })
	end,

	["what changes while a job runs is asked about"] = function(t)
		work(t, "go", calling("job_start", { command = "sleep 1000" }), write("a", "agent"), function()
			t.write("b", "whose")
			return bash("true")
		end)
		t.answer("Keep them as they are")
		t.command("/undo")
		t.equal({ exists(t, "a"), t.read("b") }, { false, "whose" })
	end,

	["after a further turn, /redo files brings back the files alone"] = function(t)
		work(t, "one", write("a", "1"))
		t.command("/undo")
		work(t, "two")
		t.contains(t.command("/redo"), "/redo files")
		t.command("/redo files")
		t.equal({ t.read("a"), #t.agent.messages() }, { "1", 2 })
	end,

	["a folder that comes to be ignored no longer counts towards the limit"] = function(t)
		t.call("bash", { command = "mkdir out; touch $(seq -f out/%g 80)" })
		work(t, "one", bash("true"))
		t.call("bash", { command = "truncate -s 15M out/*; echo out > .gitignore" })
		work(t, "two", bash("touch a"))
		t.command("/undo")
		t.equal(exists(t, "a"), false)
	end,

	["without an editor, the report quotes a long prompt"] = function(t)
		local prompt = `{string.rep("long ", 100)}end`
		work(t, prompt)
		t.contains(t.command("/undo"), prompt)
	end,
}
