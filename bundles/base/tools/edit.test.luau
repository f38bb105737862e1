local fuzz = require("../fixtures/fuzz")

local BOM = utf8.char(0xFEFF)

local function edited(t, content, old, new, all)
	t.write("f", content)
	t.call("read", { path = "f" })
	t.call("edit", { path = "f", old = old, new = new, all = all })
	return t.read("f")
end

--- Returns the error, having checked that the file is as it was.
local function refusal(t, content, old, part)
	local message = t.fails(function()
		edited(t, content, old, "changed")
	end, part)
	t.equal(t.read("f"), content)
	return message
end

return {
	["an edit says where it was, and gives a diff"] = function(t)
		t.write("f", "a\nb\nc\n")
		local output, data = t.call("edit", { path = "f", old = "b", new = "x\ny" })
		t.equal(t.read("f"), "a\nx\ny\nc\n")
		t.equal(output, "Edited f at line 2.")
		t.equal(data.summary, "+2 -1")
		t.contains(data.diff, "-b\n+x\n+y\n")
	end,

	["either ending matches, and new lines get that of the span"] = function(t)
		t.equal(edited(t, "a\r\nb\r\n", "a\nb", "a\nc\n"), "a\r\nc\r\n\r\n")
		t.equal(edited(t, "a\nb\n", "a\r\nb", "a\r\nc"), "a\nc\n")
		t.equal(edited(t, "a\r\nb", "b", "b\nc"), "a\r\nb\r\nc")
	end,

	["a span that starts or ends at a CRLF takes all of it or none"] = function(t)
		t.equal(edited(t, "a\r\nb\r\nc\r\n", "\nb", ""), "a\r\nc\r\n")
		t.equal(edited(t, "a\r\nb\r\nc\r\n", "b\n", ""), "a\r\nc\r\n")
		t.equal(edited(t, "a\r\nb\r\nc\r\n", "b", ""), "a\r\n\r\nc\r\n")
	end,

	["in a file of mixed endings, unchanged lines keep theirs"] = function(t)
		t.equal(edited(t, "a\r\nb\nc\r\n", "b", "b\nx"), "a\r\nb\nx\nc\r\n")
		t.equal(edited(t, "a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nb\nx\ny\nd\n"), "a\r\nb\nx\r\ny\nd\n")
		t.equal(edited(t, "a\r\nb\nc\r\n", "a\nb\nc\n", "b\nc\n"), "b\nc\r\n")
		t.equal(edited(t, "x\r\ny\nx\n", "x", "1\n2", true), "1\r\n2\r\ny\n1\n2\n")
	end,

	["line 1 matches behind a BOM, which stays"] = function(t)
		t.equal(edited(t, `{BOM}a\nb\n`, "a\n", "c\n"), `{BOM}c\nb\n`)
	end,

	["bytes that are not UTF-8, a lone CR and a missing final newline stay"] = function(t)
		t.equal(edited(t, "\xFF caf\xE9\r x\nlast", "x", "y"), "\xFF caf\xE9\r y\nlast")
	end,

	["old and new are text, not patterns"] = function(t)
		t.equal(edited(t, "a.b(%d) axb", "a.b(%d)", "%1 $1 \\n"), "%1 $1 \\n axb")
	end,

	["the mode of a file and a link to it stay"] = function(t)
		t.write("real", "echo old\n")
		t.ctx.exec.run("chmod +x real && ln -s real link")
		t.call("edit", { path = "link", old = "old", new = "new" })
		t.equal(t.ctx.fs.stat("link").link, true)
		t.equal(t.ctx.exec.run("./real").stdout, "new\n")
	end,

	["several matches are listed, and none is edited"] = function(t)
		refusal(t, "x\ny\nx\n", "x", "more than once, at lines 1, 3")
		refusal(t, "a\r\nb\na\nb\n", "a\nb", "at lines 1, 3")
		refusal(t, "aaa", "aa", "more than once")
	end,

	["all replaces every match"] = function(t)
		t.equal(edited(t, "aaa a", "a", "aa", true), "aaaaaa aa")
	end,

	["spaces sent for tabs are named, with the real lines, where there are several places"] = function(t)
		local message =
			refusal(t, string.rep("func f() {\n\treturn 1\n}\n", 2), "    return 1\n}", "tabs where `old` has spaces")
		t.contains(message, "2|\treturn 1\n3|}")
	end,

	["loose matches are listed, and none is edited"] = function(t)
		local message = refusal(t, "x   y\nx\ty\n", "x y", "only loosely")
		t.contains(message, "1|x   y")
		t.contains(message, "2|x\ty")
	end,

	["whitespace at the end of a line is named"] = function(t)
		refusal(t, "a  \nb\na \nb\n", "a\nb", "whitespace at the end of a line")
	end,

	["a near miss shows the nearest lines"] = function(t)
		refusal(
			t,
			"one\nlet total = price * count;\nend\n",
			"let total = price * amount;",
			"2|let total = price * count;"
		)
		refusal(t, "one\n", "something else entirely", "Nothing like it")
	end,

	["copied line numbers and replaced bytes are pointed out"] = function(t)
		refusal(t, "a\n", "1|a", "NUMBER|")
		refusal(t, "caf\xE9\n", `caf{utf8.char(0xFFFD)}`, "not UTF-8")
	end,

	["an empty old, or no change, is an error"] = function(t)
		refusal(t, "a", "", "`old` is empty")
		refusal(t, "changed", "changed", "are the same")
	end,

	["a missing file is not created"] = function(t)
		t.fails(function()
			t.call("edit", { path = "none", old = "a", new = "b" })
		end, "there is no file none")
		t.equal(t.ctx.fs.stat("none"), nil)
	end,

	["a random edit changes only its span, whatever the endings"] = function(t)
		local function lf(content)
			return (content:gsub("\r\n", "\n"))
		end
		local parts = { "a", "é", " ", "\n", "\r\n" }
		fuzz.run(t, 100, function()
			local head, tail = fuzz.text(parts, 6), fuzz.text(parts, 6)
			local span = `{fuzz.text(parts, 3)}@{fuzz.text(parts, 3)}`
			local new = fuzz.text({ "x", "\n" }, 6)
			local result = edited(t, head .. span .. tail, lf(span), new)
			t.equal({ result:sub(1, #head), result:sub(#result - #tail + 1) }, { head, tail })
			t.equal(lf(result:sub(#head + 1, #result - #tail)), new)
		end)
	end,

	["a file of the largest size is edited, and a larger one refused"] = function(t)
		local lines = string.rep(string.rep("x", 38) .. "\r\n", 199999)
		assert(edited(t, lines .. "old", "old", "new") == lines .. "new", "the edit is wrong")
		t.fails(function()
			t.call("edit", { path = "f", old = "something else", new = "z" })
		end, "is not in f")
		t.write("f", lines .. string.rep("y", 41))
		t.fails(function()
			t.call("edit", { path = "f", old = "y", new = "z" })
		end, "limit:")
	end,

	["an edit never mixes two encodings"] = function(t)
		local shift_jis = "\x93\xFA\nmode=1\n"
		t.fails(function()
			edited(t, shift_jis, "mode=1", "住所=東京")
		end, "f is not UTF-8")
		t.equal(t.read("f"), shift_jis)
		refusal(t, "\xFF\xFEa\0", "a", "f is UTF-16")
	end,

	["an edit may not break a notebook's JSON, but may change one that is broken"] = function(t)
		local content = '{"cells": [{"cell_type": "code", "source": ["x = 1"]}]}'
		t.write("a.ipynb", content)
		t.fails(function()
			t.call("edit", { path = "a.ipynb", old = "x = 1", new = 'x = "a"\nz = 3' })
		end, "Each line of source is a JSON string")
		t.equal(t.read("a.ipynb"), content)
		t.call("edit", { path = "a.ipynb", old = "x = 1", new = [[x = \"a\"\nz = 3]] })
		t.contains(t.call("read", { path = "a.ipynb" }), '2|x = "a"\n3|z = 3')
		t.write("b.ipynb", "{ a")
		t.call("edit", { path = "b.ipynb", old = "a", new = "b" })
		t.equal(t.read("b.ipynb"), "{ b")
	end,

	["`all` is refused in a file that has changed since it was read"] = function(t)
		t.write("f", "a b")
		t.call("read", { path = "f" })
		t.write("f", "a b a")
		local all = { path = "f", old = "a", new = "c", all = true }
		local listed = { path = "f", edits = { { old = "b", new = "d" }, { old = "a", new = "c", all = true } } }
		for _, args in { all, listed } do
			t.contains(t.ctx.tools.try("edit", args).text, "conflict:")
		end
		t.equal(t.read("f"), "a b a")
		t.call("read", { path = "f" })
		t.call("edit", all)
		t.equal(t.read("f"), "c b c")
	end,
}
