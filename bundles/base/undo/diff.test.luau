--!permissions full

local turns = require("../fixtures/turns")

local function bash(command)
	return turns.call("bash", { command = command })
end

local function write(path, content)
	return turns.call("write", { path = path, content = content })
end

local function work(t, prompt, ...)
	local replies = { ... }
	table.insert(replies, "done")
	t.equal(t.turn(prompt, replies).status, "done")
end

return {
	["a turn ends with what tools and commands changed, and nothing that came and went"] = function(t)
		t.write("old.txt", "a\nb\n")
		t.write("gone.txt", "x\n")
		t.write(".gitignore", "*.log\n")
		t.screen()
		local command = "printf 'a\\nB\\nC\\n' > old.txt; rm gone.txt scratch; printf '\\0' > blob; echo x > out.log"
		work(t, "go", write("src/new.txt", "1\n2\n"), write("scratch", "s"), bash(command))
		local expected = {
			"Changed 4 files · /diff",
			"  blob         new, binary or too large",
			"  gone.txt     -1 deleted",
			"  old.txt      +2 -1",
			"  src/new.txt  +2 new",
		}
		t.contains(turns.await_screen(t, "Changed"), table.concat(expected, "\n"))
	end,

	["a long list is cut short"] = function(t)
		t.screen()
		work(t, "go", bash("for n in $(seq 30); do echo $n > f$n; done"))
		t.contains(turns.await_screen(t, "Changed 30 files"), "and 23 more")
	end,

	["without a screen a turn ends in silence"] = function(t)
		work(t, "go", write("a", "1\n"))
		t.equal(t.shown, {})
	end,

	["/diff shows the last turn that changed something, the session, or a path"] = function(t)
		t.contains(t.command("/diff"), "No turn")
		work(t, "one", write("src/a", "first\n"), write("b", "bee\n"))
		work(t, "two", bash("echo second > src/a"))
		work(t, "three", bash("true"))
		t.resume()
		local last = t.command("/diff")
		t.contains(last, "Turn 2: two")
		t.contains(last, "-first\n+second")
		t.lacks(last, "bee")
		local all = t.command("/diff all")
		t.contains(all, "+bee")
		t.lacks(all, "first")
		for _, path in { "src/a", "./src", `{t.ctx.paths.workspace}/src/a` } do
			t.contains(t.command(`/diff {path}`), "+second")
			t.lacks(t.command(`/diff {path}`), "bee")
		end
		t.contains(t.command("/diff nothing"), "has not changed `nothing`")
	end,

	["/diff names binary and long files, shows a long one on request, and works when read-only"] = function(t)
		work(t, "go", bash("seq 10000 > long; printf '\\0' > blob"))
		t.command("/permissions read-only")
		local shown = t.command("/diff")
		t.contains(shown, "blob  new, binary")
		t.contains(shown, "long  +10000 new")
		t.lacks(shown, "+9999\n")
		t.contains(t.command("/diff long"), "+9999\n")
	end,

	["/diff leaves out the user's edits of other files, and what was undone"] = function(t)
		work(t, "one", bash("echo kept > a"))
		t.write("mine", "by hand\n")
		work(t, "two", bash("echo undone > b"))
		t.lacks(t.command("/diff all"), "by hand")
		t.command("/undo")
		t.lacks(t.command("/diff all"), "undone")
		t.contains(t.command("/diff"), "+kept")
	end,

	["the user's own !command is no part of the turn before it"] = function(t)
		work(t, "one", write("a", "1\n"))
		t.turn("!echo by hand > mine")
		t.resume()
		t.turn("!echo by hand > also-mine")
		t.lacks(t.command("/diff"), "by hand")
		t.command("/undo")
		t.equal({ t.read("mine"), t.read("also-mine") }, { "by hand\n", "by hand\n" })
	end,

	["/rewind starts at the last turn, and previews what would be taken back"] = function(t)
		work(t, "make a", write("a.txt", "1\n"))
		work(t, "make b", bash("seq 3 > b.txt"))
		t.type("/rewind\n")
		t.contains(t.screen(), "❯ 2  make b")
		t.contains(t.screen(), "Takes back 1 turn and 1 file")
		t.contains(t.screen(), "b.txt  +3 new")
		t.press("up")
		t.contains(t.screen(), "Takes back 2 turns and 2 files")
		t.press("down", "enter")
		t.equal({ t.read("a.txt"), t.ctx.fs.stat("b.txt") == nil }, { "1\n", true })
	end,
}
