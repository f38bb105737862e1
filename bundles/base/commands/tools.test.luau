return {
	["/tools lists the tools, and shows one's arguments"] = function(t)
		t.contains(t.command("/tools"), "| `grep` | `tool-grep` |")
		t.contains(t.command("/tools read"), '"offset"')
	end,

	["/tool calls a tool, and shows its text and diff"] = function(t)
		local output = t.command('/tool write {"path": "f", "content": "a  b"}')
		t.equal(t.read("f"), "a  b")
		t.contains(output, "Created f")
		t.contains(output, "+a  b")
	end,

	["/tool goes through the gate"] = function(t)
		t.command("/permissions deny write")
		t.fails(function()
			t.command('/tool write {"path": "f", "content": ""}')
		end, "the rule write denies")
		t.equal(t.ctx.fs.stat("f"), nil)
	end,

	["/tool with bad arguments shows a good example"] = function(t)
		for _, line in { "/tool", "/tool read README.md", "/tool read [1]", '/tool read {"path":' } do
			t.fails(function()
				t.command(line)
			end, '/tool read {"path": "README.md"}')
		end
	end,
}
