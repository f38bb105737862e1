local SCRIBBLER = [[
return {
	inject = { "tools", "fs" },
	permissions = { write = { "{workspace}" } },
	apply = function(ctx)
		ctx.tools.register({ name = "scribble", description = "Write.", run = function() ctx.fs.write("f", "new") end })
	end,
}]]

local function audit(t)
	t.write("f", "old")
	t.command("/mode security-audit")
end

return {
	["the model is briefed, and can read"] = function(t)
		audit(t)
		t.turn("Audit", { "Nothing found." })
		t.contains(t.requests[1].system, "auditing this project")
		t.contains(t.call("read", { path = "f" }), "old")
	end,

	["write fails"] = function(t)
		audit(t)
		t.fails(function()
			t.call("write", { path = "f", content = "new" })
		end, "denied")
		t.equal(t.read("f"), "old")
	end,

	["a write by bash fails"] = function(t)
		audit(t)
		pcall(t.call, "bash", { command = "echo new > f" })
		t.equal(t.read("f"), "old")
	end,

	["a write by a plugin fails, until the mode is left"] = function(t)
		t.mount("scribbler", SCRIBBLER)
		audit(t)
		t.fails(function()
			t.call("scribble")
		end, "denied")
		t.equal(t.read("f"), "old")
		t.command("/mode none")
		t.call("scribble")
		t.equal(t.read("f"), "new")
	end,
}
