local function formatter(t, command)
	t.patch(`[[row]]\nid = "format-on-edit"\nconfig = \{ formatters = \{ txt = {command} } }`)
end

return {
	["a written file is formatted, and the model is told"] = function(t)
		formatter(t, [=[["sh", "-c", 'sort -o "$0" "$0"']]=])
		t.contains(t.call("write", { path = "a.txt", content = "b\na\n" }), "sh reformatted it")
		t.equal(t.read("a.txt"), "a\nb\n")
		t.call("read", { path = "a.txt" })
		t.contains(t.call("edit", { path = "a.txt", old = "a", new = "c" }), "sh reformatted it")
		t.equal(t.read("a.txt"), "b\nc\n")
	end,

	["other files are left alone"] = function(t)
		formatter(t, '["false"]')
		t.lacks(t.call("write", { path = "a.md", content = "b" }), "false")
	end,

	["a formatter that fails or is missing loses no edit"] = function(t)
		formatter(t, '["false"]')
		t.contains(t.call("write", { path = "a.txt", content = "b" }), "false failed")
		formatter(t, '["no-such-formatter"]')
		t.contains(t.call("write", { path = "b.txt", content = "b" }), "Created b.txt")
		t.equal(t.read("b.txt"), "b")
	end,

	["an edit of several places is formatted once"] = function(t)
		formatter(t, [=[["sh", "-c", 'echo formatted >> "$0"']]=])
		t.write("a.txt", "a\nb\n")
		local edits = { { old = "a", new = "1" }, { old = "b", new = "2" } }
		t.contains(t.call("edit", { path = "a.txt", edits = edits }), "sh reformatted it")
		t.equal(t.read("a.txt"), "1\n2\nformatted\n")
	end,
}
