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
}
