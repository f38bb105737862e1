return {
	["a new file gets its folders and exactly its content"] = function(t)
		local output, data = t.call("write", { path = "a/b/c.txt", content = "one\r\n二" })
		t.equal(t.read("a/b/c.txt"), "one\r\n二")
		t.equal(output, "Created a/b/c.txt (8 bytes).")
		t.equal(data.summary, "created, +2 -0")
	end,

	["replacing a file gives a diff"] = function(t)
		t.write("f", "a\nb\n")
		local _, data = t.call("write", { path = "f", content = "a\nc\n" })
		t.contains(data.diff, "-b\n+c\n")
		t.equal(data.summary, "replaced, +1 -1")
	end,

	["dropping the CRLF and BOM that read hides is said"] = function(t)
		t.write("f", `{utf8.char(0xFEFF)}a\r\n`)
		local output = t.call("write", { path = "f", content = "a\n" })
		t.contains(output, "CRLF")
		t.contains(output, "BOM")
	end,

	["a link stays a link, and its target is written"] = function(t)
		t.write("real", "old")
		t.ctx.exec.run("ln -s real link && ln -s later dangling")
		t.call("write", { path = "link", content = "new" })
		t.call("write", { path = "dangling", content = "made" })
		t.equal({ t.ctx.fs.stat("link").link, t.read("real") }, { true, "new" })
		t.equal({ t.ctx.fs.stat("dangling").link, t.read("later") }, { true, "made" })
	end,

	["permission is checked on a link's target"] = function(t)
		local outside = `{t.ctx.paths.home}/outside.txt`
		t.write(outside, "old")
		t.ctx.exec.run({ "ln", "-s", outside, "link" })
		t.fails(function()
			t.call("write", { path = "link", content = "new" })
		end, "denied")
		t.equal(t.read(outside), "old")
	end,

	["a folder is not replaced"] = function(t)
		t.write("folder/f", "a")
		t.fails(function()
			t.call("write", { path = "folder", content = "" })
		end, "is a folder")
	end,

	["nothing is written in read-only mode"] = function(t)
		t.agent.set_permissions("read-only")
		t.fails(function()
			t.call("write", { path = "f", content = "a" })
		end, "read-only")
		t.equal(t.ctx.fs.stat("f"), nil)
	end,

	["bytes that read could not show are not written back as their stand-in"] = function(t)
		t.write("f", "caf\xE9")
		t.fails(function()
			t.call("write", { path = "f", content = "caf\u{FFFD}!" })
		end, "f is not UTF-8")
		t.equal(t.read("f"), "caf\xE9")
		t.contains(t.call("write", { path = "f", content = "café" }), "It was not UTF-8")
	end,
}
