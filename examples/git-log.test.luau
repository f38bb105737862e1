--!permissions full

return {
	["lists the commits of one path"] = function(t)
		t.write("a b.txt", "1")
		local commit =
			"git -c maintenance.auto=false -c user.name=test -c user.email=test@example.com commit -m 'Add a file'"
		t.equal(t.ctx.exec.run(`git init && git add . && {commit}`).code, 0)
		t.contains(t.call("git_log", { path = "a b.txt" }), "Add a file")
		t.equal(t.call("git_log", { path = "--all" }), "No commit touched it.")
	end,

	["passes on git's complaint"] = function(t)
		t.fails(function()
			t.call("git_log", { path = "a" })
		end, "not a git repository")
	end,
}
