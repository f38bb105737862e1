return {
	["lists each comment with its place"] = function(t)
		t.write("src/a.rs", "fn a() {}\n// TODO: name it\n")
		t.write("b.py", "# FIXME slow\nMASTODON = 1\n")
		local shown = t.command("/todos")
		t.contains(shown, "src/a.rs:2: // TODO: name it")
		t.contains(shown, "Found 2.")
		t.lacks(t.command("/todos src"), "FIXME")
	end,
}
