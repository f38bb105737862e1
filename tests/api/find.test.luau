local function write_all(t, paths)
	for _, path in paths do
		t.ctx.fs.write(path, "")
	end
end

return {
	["find matches any part of a path, best first"] = function(t)
		write_all(t, { "src/ui/editor.rs", "editor/a.rs", "docs/credit_for.md", "src/漢字 é.rs", "README.md" })
		local find = t.ctx.fs.find
		t.equal(find("editor"), { "editor/", "src/ui/editor.rs", "editor/a.rs", "docs/credit_for.md" })
		t.equal(find("editor", { limit = 1 }), { "editor/" })
		t.equal(find("uiedit"), { "src/ui/editor.rs" })
		t.equal(find("editor src"), { "src/ui/editor.rs" })
		t.equal(find("./src/ui/"), { "src/ui/", "src/ui/editor.rs" })
		t.equal(find("readme"), { "README.md" })
		t.equal(find("漢字"), { "src/漢字 é.rs" })
		t.equal(find("zzz"), {})
		t.equal(find(string.rep("e", 100_000)), {})
	end,

	["a whole name comes before a longer one"] = function(t)
		write_all(t, { "MAINTAINERS", "src/bin/main.rs" })
		t.equal(t.ctx.fs.find("main"), { "src/bin/main.rs", "MAINTAINERS" })
	end,

	["an empty query gives the top of the tree"] = function(t)
		write_all(t, { "b/deep.txt", "a.txt", ".hidden" })
		t.equal(t.ctx.fs.find(""), { "a.txt", "b/", ".hidden" })
	end,

	["find skips what glob skips"] = function(t)
		t.ctx.fs.write(".gitignore", "built/\n")
		write_all(t, { "built/note.txt", "note.txt" })
		t.equal(t.ctx.fs.find("note"), { "note.txt" })
		t.equal(t.ctx.fs.find("built"), {})
	end,

	["a new file is soon found"] = function(t)
		t.equal(t.ctx.fs.find("fresh"), {})
		write_all(t, { "fresh.txt" })
		while #t.ctx.fs.find("fresh") == 0 do
			t.ctx.exec.run("true")
		end
		t.equal(t.ctx.fs.find("fresh"), { "fresh.txt" })
	end,

	["find needs the right to read the workspace"] = function(t)
		t.mount("nosy", [[return { inject = { "fs" }, apply = function(ctx) print(pcall(ctx.fs.find, "")) end }]])
		t.contains(table.concat(t.shown), "denied:")
	end,
}
