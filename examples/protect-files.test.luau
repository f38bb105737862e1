return {
	["a lock file cannot be written"] = function(t)
		t.write("sub/Cargo.lock", "old")
		t.fails(function()
			t.call("edit", { path = "sub/Cargo.lock", old = "old", new = "new" })
		end, "Cargo.lock is generated")
		t.equal(t.read("sub/Cargo.lock"), "old")
	end,

	["other files can"] = function(t)
		t.call("write", { path = "lock.rs", content = "new" })
		t.equal(t.read("lock.rs"), "new")
	end,

	["the names come from the row's config"] = function(t)
		t.patch('[[row]]\nid = "protect-files"\nconfig = { names = ["*.pb.go"] }')
		t.fails(function()
			t.call("write", { path = "api.pb.go", content = "" })
		end, "is generated")
	end,
}
