local BOM = utf8.char(0xFEFF)

local function read(t, content, args)
	t.write("f.txt", content)
	args = args or {}
	args.path = "f.txt"
	return t.call("read", args)
end

local function numbered_lines(count)
	local lines = {}
	for number = 1, count do
		lines[number] = `line {number} 漢字 of the file\n`
	end
	return table.concat(lines)
end

return {
	["lines are numbered with a separator that is not a tab"] = function(t)
		local output, data = read(t, "a\n\tb\n\n")
		t.equal(output, "1|a\n2|\tb\n3|")
		t.equal(data.summary, "3 lines")
	end,

	["a BOM, CRLF and a missing final newline read like a clean file"] = function(t)
		t.equal(read(t, `{BOM}a\r\nb`), "1|a\n2|b")
	end,

	["a page says where the next one starts, and the last does not"] = function(t)
		t.equal(read(t, "a\nb\nc\nd\n", { offset = 2, limit = 2 }), "2|b\n3|c\n[more follows: read on with offset 4]")
		t.equal(read(t, "a\nb\nc\nd\n", { offset = 3, limit = 2 }), "3|c\n4|d")
	end,

	["paging through a file of many chunks gives every line once"] = function(t)
		local content = numbered_lines(30000)
		t.write("f.txt", content)
		local lines, offset = {}, 1
		while offset do
			local output = t.call("read", { path = "f.txt", offset = offset, limit = 100000 })
			assert(#output < 53000, "a page is not bounded")
			for line in output:gmatch("%d+|([^\n]*)") do
				table.insert(lines, `{line}\n`)
			end
			offset = tonumber(output:match("read on with offset (%d+)"))
		end
		assert(table.concat(lines) == content, "the pages differ from the file")
	end,

	["a file that ends exactly with a chunk has no phantom line"] = function(t)
		local line = string.rep("x", 1023)
		t.equal(read(t, string.rep(`{line}\n`, 256), { offset = 256 }), `256|{line}`)
	end,

	["a file larger than one host read can be read to its end"] = function(t)
		local block = string.rep(string.rep("x", 999) .. "\n", 1000)
		for _ = 1, 40 do
			t.ctx.fs.write("big.txt", block, { mode = "append" })
		end
		t.ctx.fs.write("big.txt", "the end\n", { mode = "append" })
		t.equal(t.call("read", { path = "big.txt", offset = 40001 }), "40001|the end")
	end,

	["a long line is cut between characters, and says so"] = function(t)
		t.equal(
			read(t, string.rep("漢", 200000) .. "\nnext"),
			`1|{string.rep("漢", 666)}[cut: the line has 600000 bytes]\n2|next`
		)
	end,

	["bytes that are not UTF-8 do not hide the rest"] = function(t)
		t.contains(read(t, "caf\xE9 au lait"), `1|caf{utf8.char(0xFFFD)} au lait\n[f.txt is not UTF-8`)
	end,

	["an empty file says so"] = function(t)
		t.equal(read(t, ""), "[the file is empty]")
	end,

	["an offset past the end gives the length"] = function(t)
		t.fails(function()
			read(t, "a\nb\n", { offset = 3 })
		end, "offset 3 is past the end of f.txt, which has 2 lines")
		t.fails(function()
			read(t, "a\nb", { offset = 9 })
		end, "which has 2 lines")
	end,

	["a binary file, a pipe and a missing file are each named as such"] = function(t)
		t.write("a.bin", "\0\1\2")
		t.ctx.exec.run({ "mkfifo", "pipe" })
		local expected = { ["a.bin"] = "binary", pipe = "not a file", none = "there is no file none" }
		for path, message in expected do
			t.fails(function()
				t.call("read", { path = path })
			end, message)
		end
	end,

	["UTF-16 with a BOM reads like UTF-8, at any length"] = function(t)
		t.equal(read(t, "\xFF\xFE\xE9\0\r\0\n\0b\0"), "1|é\n2|b")
		t.equal(read(t, "\xFE\xFF" .. string.rep("\0a\0\n", 140000), { offset = 140000 }), "140000|a")
		t.fails(function()
			read(t, "\xFF\xFE\0\xD8")
		end, "f.txt starts like UTF-16")
	end,

	["a folder is listed, a page at a time"] = function(t)
		t.write("src/a.txt", "")
		t.write("src/deep/b.txt", "")
		t.ctx.fs.mkdir("empty")
		local output, data = t.call("read", { path = "src" })
		t.equal({ output, data.summary }, { "a.txt\ndeep/", "folder, 2 items" })
		t.equal(t.call("read", { path = "src", limit = 1 }), "a.txt\n[1 more: read on with offset 2]")
		t.equal(t.call("read", { path = "src", offset = 2 }), "deep/")
		t.equal(t.call("read", { path = "empty" }), "[the folder is empty]")
	end,

	["a notebook is shown as cells, and a broken one as it is"] = function(t)
		t.write(
			"a.ipynb",
			[[{"cells": [{"cell_type": "markdown", "source": "# Title"}, {"cell_type": "code", "source": ["x = 1\n", "x"],
			"outputs": [{"text": ["hi\n"]}, {"data": {"image/png": "AAAA", "text/plain": ["<Figure>"]}},
			{"output_type": "error", "ename": "KeyError", "evalue": "k"}]}]}]]
		)
		local output = t.call("read", { path = "a.ipynb" })
		t.contains(
			output,
			"1|# %% cell 1 [markdown]\n2|# Title\n3|# %% cell 2 [code]\n4|x = 1\n5|x\n6|# output\n7|hi\n"
		)
		t.contains(output, "9|[image/png] <Figure>\n10|# output\n11|KeyError: k\n[a notebook")
		t.write("b.ipynb", '{"cells": [5]}')
		t.equal(t.call("read", { path = "b.ipynb" }), '1|{"cells": [5]}')
	end,

	["the one path that looks the same is opened, and guards see it"] = function(t)
		local real = "cafe\u{301}/Shot 9.15\u{202F}AM.txt"
		t.write(real, "a")
		local seen
		t.ctx.on("tools/pre-execute", function(event)
			seen = { event.args.path, event.tool.touches.reads[1] }
		end)
		t.contains(t.call("read", { path = "café/Shot 9.15 AM.txt" }), `1|a\n[no path is spelled so; this is {real},`)
		t.equal(seen, { real, real })
	end,

	["of two paths that look the same, neither is opened"] = function(t)
		t.write("a\u{202F}b", "")
		t.write("a\u{A0}b", "")
		t.contains(t.ctx.tools.try("read", { path = "a b" }).text, "there is no file a b")
	end,

	["a name that is visibly another is not opened"] = function(t)
		for given, real in { ["x²"] = "x2", ["y2"] = "y²", ["ａ"] = "a", ["①"] = "1", ["B c"] = "b\u{A0}c" } do
			t.write(real, "")
			t.contains(t.ctx.tools.try("read", { path = given }).text, `there is no file {given}`)
		end
		t.write("E\u{301}’s²", "found")
		t.contains(t.call("read", { path = "É's²" }), "1|found")
	end,
}
