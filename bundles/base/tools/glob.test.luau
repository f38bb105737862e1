return {
	["a pattern with no slash matches at any depth"] = function(t)
		for _, path in { "b.rs", "src/a.rs", "src/deep/c.rs", "src/a.txt" } do
			t.write(path, "")
		end
		local output, data = t.call("glob", { pattern = "*.rs" })
		t.equal(output, "b.rs\nsrc/a.rs\nsrc/deep/c.rs")
		t.equal(data.summary, "3 files")
		t.equal(t.call("glob", { pattern = "src/*.rs", path = "" }), "src/a.rs")
		t.equal(t.call("glob", { pattern = "*.rs", path = "src/deep" }), "src/deep/c.rs")
	end,

	["ignored files are skipped"] = function(t)
		t.write(".gitignore", "*.log\n")
		t.write("a.log", "")
		t.contains(t.call("glob", { pattern = "*.log" }), "no files match")
	end,

	["many files are bounded, and say so"] = function(t)
		for number = 1, 501 do
			t.write(`{number}.txt`, "")
		end
		local output, data = t.call("glob", { pattern = "*.txt" })
		t.contains(output, "there are more files")
		t.equal(data.summary, "500 files, and more")
	end,

	["brackets are part of a name where there is one, and a class elsewhere"] = function(t)
		for _, path in { "app/[id]/page.ts", "app/[user-id]/a.c", "app/i/b.h" } do
			t.write(path, "needle")
		end
		t.equal(t.call("glob", { pattern = "app/[id]/**" }), "app/[id]/page.ts")
		t.equal(t.call("glob", { pattern = "app/[user-id]/*.[ch]" }), "app/[user-id]/a.c")
		t.equal(t.call("glob", { pattern = "app/[hi]/*.[ch]" }), "app/i/b.h")
		t.equal(t.call("grep", { pattern = "needle", glob = "app/[id]/*" }), "app/[id]/page.ts:1:needle")
	end,

	["folders are named where no file matches, and to a model that lists a folder"] = function(t)
		t.write("src/a/x", "")
		t.write("src/b/x", "")
		t.contains(t.call("glob", { pattern = "src/*" }), "[folders that match: src/a/, src/b/]")
		t.write("src/main.rs", "")
		t.turn("list", { { calls = { { name = "glob", args = { pattern = "src/*" } } } }, "done" })
		local messages = t.agent.messages()
		t.equal(messages[#messages - 1].text, "src/main.rs\n[folders that match: src/a/, src/b/]")
		t.equal(t.ctx.tools.call("glob", { pattern = "src/*" }), "src/main.rs")
	end,
}
