local document = require("./document")

return {
	["front matter may be plain, quoted, folded or a block"] = function(t)
		for written, meant in
			{
				["Use when: asked # why"] = "Use when: asked",
				["'It''s # here'"] = "It's # here",
				['"Say \\"hi\\"" # why'] = 'Say "hi"',
				["one\n  two"] = "one two",
				[">-\n  one\n\n  two: #2"] = "one two: #2",
				["|\n  one\n  two"] = "one two",
			}
		do
			local fields = document.split(`---\ndescription: {written}\nmetadata:\n  description: inner\n---\nBody`)
			t.equal(fields.description, meant)
		end
	end,

	["a field that is no YAML string is taken as it is written, and spoils no other"] = function(t)
		for written, meant in
			{
				["[file] [line]"] = "[file] [line]",
				["[file]"] = "[file]",
				["1.10"] = "1.10",
				["null"] = "null",
				["`make` first"] = "`make` first",
				["!important rules"] = "!important rules",
				["*.rs files"] = "*.rs files",
				["'it's here'"] = "it's here",
				['"C:work" # why'] = "C:work",
				["|\n\tone\n\ttwo"] = "one two",
			}
		do
			t.equal(document.split(`---\na: {written}\nb: "caf\\xe9"\n---`), { a = meant, b = "café" })
		end
	end,

	["the body keeps its own rules, and text with no front matter is all body"] = function(t)
		t.equal({ document.split("---\na: b\n---\none\n---\ntwo") }, { { a = "b" }, "one\n---\ntwo" })
		t.equal({ document.split("---\n---\none") }, { {}, "one" })
		t.equal({ document.split("---\nnever closed") }, { {}, "---\nnever closed" })
	end,

	["a quote in a comment does not extend a quoted value"] = function(t)
		t.equal(document.split(`---\na: "x" # or "y"\nb: 'x' # or 'y'\n---`), { a = "x", b = "x" })
	end,
}
