local turns = require("../fixtures/turns")

--- So many steps, of which those before `active` are done.
local function list(count, active)
	local items = {}
	for index = 1, count do
		local status = if index < active then "done" elseif index == active then "active" else "pending"
		items[index] = { text = `step {index}.`, status = status }
	end
	return turns.call("todo", { items = items })
end

return {
	["the list is pinned and not printed, and a long one shows the work in hand"] = function(t)
		t.screen()
		t.turn("go", { list(30, 1), list(30, 12), "ok" })
		local screen = t.screen()
		t.contains(screen, "To do · 11 of 30 done · /todo shows all\n  ✓ step 11.\n  ▸ step 12.\n  ○ step 13.")
		t.lacks(screen, "step 16.")
		t.equal(t.shown, {})
	end,

	["a finished list goes with its turn, and stays away in the next"] = function(t)
		t.screen()
		local release = turns.hold(t, { list(2, 3) })
		t.contains(t.screen(), "To do · 2 of 2 done")
		release()
		t.lacks(t.screen(), "To do ·")
		release = turns.hold(t)
		t.lacks(t.screen(), "To do ·")
		release()
	end,

	["the panel follows undo, redo and resume"] = function(t)
		t.screen()
		t.turn("one", { list(3, 1), "ok" })
		t.turn("two", { list(3, 3), "ok" })
		t.command("/undo")
		turns.await_screen(t, "To do · 0 of 3 done")
		t.command("/redo")
		turns.await_screen(t, "To do · 2 of 3 done")
		t.resume()
		turns.await_screen(t, "To do · 2 of 3 done")
	end,
}
