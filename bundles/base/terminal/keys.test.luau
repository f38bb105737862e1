--!strict
--!permissions full

local function key_plugin(key: string): string
	return `return \{ inject = \{ "ui" }, permissions = \{ input = true }, apply = function(ctx)\n`
		.. `ctx.ui.key(\{ key = "{key}", name = "wave", description = "Wave", run = function() ctx.ui.notify("waved") end })\n`
		.. "end }"
end

local function rebind(t: Test, keys: string)
	t.patch(`[[row]]\nid = "terminal"\nconfig.keys = \{ {keys} }`)
end

local function long_result(t: Test): string
	t.screen()
	t.turn("go", { { calls = { { name = "bash", args = { command = "seq 20" } } } }, "ok" })
	return t.screen()
end

return {
	["keys are rebound by name, and cards and /keys name the new ones"] = function(t: Test)
		rebind(t, 'newline = "ctrl+j", expand = ["f2"]')
		t.contains(t.command("/keys"), "| f2 | Read results")
		t.contains(long_result(t), "… 14 more lines (f2)")
		t.press("a", "ctrl+j", "b", "ctrl+o")
		t.equal(t.ctx.ui.draft(), "a\nb")
		t.press("f2")
		t.contains(t.screen(), "q closes")
		t.press("f2")
		t.lacks(t.screen(), "q closes")
	end,

	["a mistake is named with its cure, and costs no other key or menu"] = function(t: Test)
		rebind(t, 'sendd = "enter", undo = "hyper+z", redo = 3, stop = "ctrl+c", expand = "f2"')
		t.turn("go", { "ok" })
		local shown = table.concat(t.shown, "\n")
		t.contains(shown, 'keys.sendd binds nothing, since no key has that name; did you mean "send"?')
		t.contains(shown, "the modifiers are ctrl, alt and shift")
		t.contains(shown, "keys.redo is left as it was")
		t.contains(shown, "ctrl+c always stops")
		t.equal(#string.split(shown, "keys.sendd"), 2)
		t.type("/key")
		t.press("enter")
		t.contains(t.screen(), "f2")
	end,

	["the key of a plugin that comes later is rebound too"] = function(t: Test)
		rebind(t, 'wave = "f6"')
		t.mount("waver", key_plugin("f5"))
		t.screen()
		t.press("f6")
		t.contains(t.screen(), "waved")
	end,

	["a user's own ctrl+o wins, and cards no longer offer it"] = function(t: Test)
		t.mount("waver", key_plugin("ctrl+o"))
		t.contains(long_result(t), "… 14 more lines\n")
		t.press("ctrl+o")
		t.contains(t.screen(), "waved")
	end,
}
