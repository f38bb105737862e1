return {
	["matches come as path, line and text, in order"] = function(t)
		t.write("b.txt", "needle\n")
		t.write("a/a.rs", "hay\nNeedle 漢字\n")
		local output, data = t.call("grep", { pattern = "(?i)need.e" })
		t.equal(output, "a/a.rs:2:Needle 漢字\nb.txt:1:needle")
		t.equal(data.summary, "2 lines")
	end,

	["path and glob narrow the search, and empty ones do not"] = function(t)
		t.write("a/x.rs", "needle")
		t.write("b/x.txt", "needle")
		t.equal(t.call("grep", { pattern = "needle", path = "b" }), "b/x.txt:1:needle")
		t.equal(t.call("grep", { pattern = "needle", path = "b/x.txt" }), "b/x.txt:1:needle")
		t.equal(t.call("grep", { pattern = "needle", glob = "*.rs" }), "a/x.rs:1:needle")
		t.equal(t.call("grep", { pattern = "needle", path = "", glob = "" }), "a/x.rs:1:needle\nb/x.txt:1:needle")
	end,

	["a file with a BOM and CRLF matches like a clean one"] = function(t)
		t.write("f", `{utf8.char(0xFEFF)}needle\r\n`)
		t.equal(t.call("grep", { pattern = "^needle$" }), "f:1:needle")
	end,

	["ignored and binary files are skipped"] = function(t)
		t.write(".gitignore", "build/\n")
		t.write("build/out", "needle")
		t.write("a.bin", "\0needle")
		t.contains(t.call("grep", { pattern = "needle" }), "no matches")
	end,

	["many or long matches are bounded, and say so"] = function(t)
		for _, line in { "x\n", string.rep("x", 5000) .. "\n" } do
			t.write("f", string.rep(line, 300))
			local output = t.call("grep", { pattern = "x" })
			t.contains(output, "there are more matches")
			assert(#output < 31000, "the output is not bounded")
		end
	end,

	["a bad pattern or a missing folder is an error"] = function(t)
		t.fails(function()
			t.call("grep", { pattern = "(" })
		end, "invalid:")
		t.fails(function()
			t.call("grep", { pattern = "x", path = "none" })
		end, "not_found:")
	end,

	["context comes around each match, and no line twice"] = function(t)
		t.write("f", "a\nb\nx\nc\nx\nd\ne\n")
		local output, data = t.call("grep", { pattern = "x", context = 1 })
		t.equal({ output, data.summary }, { "f-2-b\nf:3:x\nf-4-c\nf:5:x\nf-6-d", "2 lines" })
	end,

	["files_only names each file once, however many lines match"] = function(t)
		t.write("a", string.rep("x\n", 300))
		t.write("b", "y\nx")
		local output, data = t.call("grep", { pattern = "x", files_only = true, context = 1 })
		t.equal({ output, data.summary }, { "a\nb", "2 files" })
	end,

	["ignored files are searched on request"] = function(t)
		t.write(".gitignore", "build/\n")
		t.write("build/out", "needle")
		t.equal(t.call("grep", { pattern = "needle", ignored = true }), "build/out:1:needle")
	end,

	["a match deep in a long line comes with the text around it"] = function(t)
		t.write("f", `{string.rep("漢", 4000)}needle{string.rep("é", 4000)}`)
		local output = t.call("grep", { pattern = "needle" })
		t.contains(output, "f:1:…漢")
		t.contains(output, "漢needleé")
		assert(#output < 520, "the line is not cut")
	end,

	["other agents' options are understood"] = function(t)
		t.write("f", "a\nX\n")
		t.equal(t.call("grep", { pattern = "x", ["-i"] = true, ["-n"] = true, ["-B"] = 1 }), "f-1-a\nf:2:X")
		t.equal(t.call("grep", { pattern = "X", include = "f", output_mode = "files_with_matches" }), "f")
	end,
}
