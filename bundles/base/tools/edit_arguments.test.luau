local EDITS = { { old = "c", new = "3" }, { old = "a", new = "1", all = true } }
local PARTS = { { path = "f", old = "c", new = "3" }, { path = "f", old = "a", new = "1", all = true } }

local function edit(t, edits)
	t.write("f", "a\nb\nc\na\n")
	return t.ctx.tools.try("edit", { path = "f", edits = edits })
end

local function refused(t, edits, part)
	local outcome = edit(t, edits)
	t.contains(outcome.text, part)
	t.equal({ outcome.error, t.read("f") }, { true, "a\nb\nc\na\n" })
end

local function ask_always(t)
	t.ctx.on("tools/pre-execute", function()
		return { kind = "ask", reason = "look" }
	end)
end

return {
	["several edits are made at once, each in the file as it was"] = function(t)
		t.equal(edit(t, EDITS).text, "Edited f at lines 1, 3, 4.")
		t.equal(t.read("f"), "1\nb\n3\n1\n")
		edit(t, { { old = "b", new = "c" }, { old = "c", new = "b" } })
		t.equal(t.read("f"), "a\nc\nb\na\n")
	end,

	["if some cannot be made, none is, and each is named"] = function(t)
		local edits = { { old = "b", new = "2" }, { old = "z", new = "" }, { old = "a", new = "" } }
		refused(t, edits, "not_found: edit 2: `old` is not in f")
		refused(t, edits, "invalid: edit 3: `old` is in f more than once")
		refused(t, { { old = "b\nc", new = "" }, { old = "c\na", new = "" } }, "overlap at line 3")
		refused(t, table.create(101, EDITS[1]), "at most 100")
	end,

	["a call with no whole change never reaches a guard"] = function(t)
		ask_always(t)
		for _, args in { { path = "f" }, { path = "f", old = "a" }, { path = "f", edits = {} }, { edits = { 5 } } } do
			local outcome = t.ctx.tools.try("edit", args)
			t.contains(outcome.text, "required")
			t.equal(outcome.denied_by, "host")
		end
		t.equal(#t.approvals, 0)
	end,

	["every listener hears each change as an edit of its own, under an id of its own"] = function(t)
		local heard = {}
		local ids = {}
		for _, name in { "pre-execute", "before-run", "post-execute", "result" } do
			heard[name] = {}
			ids[name] = {}
			t.ctx.on(`tools/{name}`, function(event)
				heard[name][event.part.index] = event.args
				table.insert(ids[name], event.id)
			end)
		end
		edit(t, EDITS)
		for name, args in heard do
			t.equal(args, PARTS)
			t.equal(ids[name], { `{ids.result[2]}#1`, ids.result[2] })
		end
	end,

	["a guard that denies one change stops all"] = function(t)
		t.ctx.on("tools/pre-execute", function(event)
			return if string.find(event.args.new, "1") then { kind = "deny", reason = "no ones" } else nil
		end)
		refused(t, EDITS, "denied: no ones")
	end,

	["what a listener appends for every change is there once"] = function(t)
		t.ctx.on("tools/post-execute", function(event)
			return { text = `{event.text}\nChecked.` }
		end)
		t.equal(edit(t, EDITS).text, "Edited f at lines 1, 3, 4.\nChecked.")
	end,

	["one approval shows the whole diff"] = function(t)
		ask_always(t)
		t.answer("session")
		t.equal(edit(t, EDITS).error, false)
		t.equal(edit(t, { { old = "b", new = "2" }, { old = "c", new = "3" } }).error, false)
		t.equal(#t.approvals, 1)
		t.contains(t.approvals[1].detail, "-a\n+1\n b\n-c\n-a\n+3\n+1\n")
	end,

	["a plugin that approves only one of the changes does not spare the question"] = function(t)
		ask_always(t)
		t.ctx.on("approval/request", function(approval)
			return if approval.args.new ~= "1" then { kind = "allow" } else nil
		end)
		t.answer("no")
		refused(t, EDITS, "the user refused")
	end,

	["undo takes back all of the changes"] = function(t)
		t.write("f", "a\nb\nc\n")
		t.turn("edit", { { calls = { { name = "edit", args = { path = "f", edits = EDITS } } } }, "done" })
		t.equal(t.read("f"), "1\nb\n3\n")
		t.answer("yes")
		t.command("/undo")
		t.equal(t.read("f"), "a\nb\nc\n")
	end,

	["other agents' names, a list as text and a lookalike path are understood together"] = function(t)
		t.write("a\u{A0}b", "\tx\ny\n")
		local edits = '[{"oldText": "    x", "newText": "    1"}, {"old_string": "y", "new_string": "2"}]'
		t.contains(t.call("edit", { file_path = "a b", edits = edits }), "[edit 1 differed")
		t.equal(t.read("a\u{A0}b"), "\t1\n2\n")
	end,

	["an empty list beside old and new is left out"] = function(t)
		t.write("f", "a")
		t.call("edit", { path = "f", old = "a", new = "b", edits = {} })
		t.equal(t.read("f"), "b")
	end,
}
