local ITEMS = {
	{ text = "read *it*", status = "done" },
	{ text = "修正\nit", status = "active" },
	{ text = "test", status = "pending" },
}
local SHOWN = "[x] read *it*\n[>] 修正 it\n[ ] test"

return {
	["the list is shown, and outlasts a resume"] = function(t)
		t.equal(t.call("todo", { items = ITEMS }), "1 of 3 done.")
		t.equal(t.shown, { SHOWN })
		t.resume()
		t.equal(t.command("/todo"), SHOWN)
		t.equal(t.call("todo"), SHOWN)
	end,

	["a bad list changes nothing, and an empty one clears it"] = function(t)
		t.call("todo", { items = ITEMS })
		t.fails(function()
			t.call("todo", { items = { { text = "a", status = "later" } } })
		end, "status")
		t.equal(t.call("todo"), SHOWN)
		t.call("todo", { items = {} })
		t.contains(t.command("/todo"), "empty")
	end,

	["a subagent's list is its own"] = function(t)
		t.script({ { calls = { { name = "todo", args = { items = ITEMS } } } }, "done" })
		t.call("subagent", { prompt = "p" })
		t.equal(t.shown, {})
		t.contains(t.call("todo"), "empty")
	end,
}
