local EDIT = { path = "f", old = "a", new = "b" }
local WRITE = { path = "f", content = "mine" }

local function refused(t, tool, args)
	local before = t.read("f")
	t.fails(function()
		t.call(tool, args)
	end, "changed since you last read it")
	assert(t.read("f") == before, "the file was written")
end

local function model_reads(t)
	t.write("f", "a\n")
	t.turn("read it", { { calls = { { name = "read", args = { path = "f" } } } }, "done" })
end

return {
	["write refuses a file that changed since it was read, until it is read again"] = function(t)
		t.write("f", "a\n")
		t.call("read", { path = "f" })
		t.write("f", "a\ntheirs\n")
		refused(t, "write", WRITE)
		t.call("read", { path = "f" })
		t.call("edit", EDIT)
		t.equal(t.read("f"), "b\ntheirs\n")
	end,

	["an edit that matches in a changed file is applied, and a write is still refused, even after a resume"] = function(
		t
	)
		model_reads(t)
		t.call("bash", { command = "echo more >> f" })
		t.turn("edit it", { { calls = { { name = "edit", args = EDIT } } }, "done" })
		local messages = t.agent.messages()
		t.contains(messages[#messages - 1].text, "other changes since you last read it")
		t.equal(t.read("f"), "b\nmore\n")
		refused(t, "write", WRITE)
		t.resume()
		refused(t, "write", WRITE)
	end,

	["an agent's own changes need no new read"] = function(t)
		t.call("write", { path = "f", content = "a" })
		t.call("edit", EDIT)
		t.call("edit", { path = "f", old = "b", new = "c" })
		t.equal(t.read("f"), "c")
	end,

	["a file is the same one under any name"] = function(t)
		t.write("f", "a")
		t.ctx.exec.run("ln -s f link")
		t.call("read", { path = "./link" })
		t.write("f", "a!")
		refused(t, "write", WRITE)
	end,

	["a change beyond the page that was read counts"] = function(t)
		for _, size in { 300000, 9000000 } do
			local content = "a\n" .. string.rep("x", size)
			t.write("f", content)
			t.call("read", { path = "f", limit = 1 })
			t.write("f", content .. "!")
			refused(t, "write", { path = "f", content = "mine" })
			t.call("read", { path = "f", limit = 1 })
			t.call("write", { path = "f", content = "mine" })
		end
	end,

	["what was read is still known after a resume"] = function(t)
		model_reads(t)
		t.resume()
		t.write("f", "a\ntheirs\n")
		refused(t, "write", WRITE)
	end,

	["what was read is still known after a reload"] = function(t)
		model_reads(t)
		t.ctx.plugins.reload("file-versions")
		t.write("f", "a\ntheirs\n")
		refused(t, "write", WRITE)
	end,

	["another agent's read does not count as one's own"] = function(t)
		model_reads(t)
		t.write("f", "a\ntheirs\n")
		t.script({ { calls = { { name = "read", args = { path = "f" } } } }, "done" })
		t.equal(t.ctx.agents.run({ prompt = "read it" }).status, "done")
		refused(t, "write", WRITE)
	end,
}
