local terminal = require("./terminal")

local NEED_INPUT = {
	'ctx.ui.key({ key = "f6", description = "", run = print })',
	'ctx.ui.bind("undo", { "f6" })',
	"ctx.ui.overlay({ draw = print, key = print })",
	'ctx.ui.complete({ trigger = "%", items = {} })',
	"ctx.ui.on_paste(print)",
	"ctx.ui.draft()",
	'ctx.ui.set_draft("")',
	'ctx.ui.act("undo")',
	'ctx.commands.complete("/he")',
}
local NEED_NOTHING = {
	'ctx.ui.panel({ name = "p", draw = function() end })',
	'ctx.ui.pick({ title = "?", items = { { label = "a" } } })',
	'ctx.ui.alert("a")',
	'ctx.ui.title("a")',
	'ctx.ui.copy("a")',
	"ctx.ui.keys()",
}
local ISSUES = { { label = "%12 crash", detail = "on start", value = "%12" }, { label = "%34 typo" } }

--- "fine", or what the call raised in a plugin that has those rights.
local function try_with(t, rights, call)
	local command = `name = "probe", description = "", run = function() {call} return "fine" end`
	local apply = `function(ctx) ctx.commands.register(\{ {command} }) end`
	t.mount("probe", `return \{ inject = \{ "ui", "commands" }, permissions = \{ {rights} }, apply = {apply} }`)
	return tostring(select(2, pcall(t.command, "/probe")))
end

--- The handler notes its name in `heard`, and returns `answer`.
local function listen(t, key, name, heard, answer)
	return t.ctx.ui.key({
		key = key,
		name = name,
		description = `Note {name}`,
		run = function()
			table.insert(heard, name)
			return answer
		end,
	})
end

local function info(t, name)
	for _, key in t.ctx.ui.keys() do
		if key.name == name then
			return key
		end
	end
	return nil
end

return {
	["keys and the draft need the input right, and the error says so"] = function(t)
		for _, call in NEED_INPUT do
			local refusal = try_with(t, "steer = true, approve = true", call)
			t.contains(refusal, "denied:")
			t.contains(refusal, "input = true")
			t.contains(try_with(t, "input = true", call), "fine")
		end
	end,

	["panels, pickers and cues need no right"] = function(t)
		for _, call in NEED_NOTHING do
			t.contains(try_with(t, "", call), "fine")
		end
	end,

	["handing over the terminal needs exec"] = function(t)
		t.screen()
		t.contains(try_with(t, "input = true", 'ctx.ui.hand_over({ "true" })'), "denied:")
	end,

	["without a screen, each function says that there is none"] = function(t)
		local ui = t.ctx.ui
		t.equal(ui.draft(), nil)
		t.equal(ui.overlay({ draw = print, key = print }), nil)
		t.equal(ui.hand_over({ "true" }), nil)
		local answers = { ui.set_draft("a"), ui.act("undo"), ui.alert("a"), ui.title("a"), ui.copy("a") }
		t.equal(answers, table.create(5, false))
	end,

	["the newest handler comes first, and false passes a key on as far as the editor"] = function(t)
		local heard = {}
		local remove = listen(t, "x", "old", heard, nil)
		listen(t, "x", "new", heard, false)
		t.press("x")
		t.equal(heard, { "new", "old" })
		t.equal(terminal.draft(t), "|")
		remove()
		t.press("x")
		t.equal(terminal.draft(t), "x|")
	end,

	["a key that is passed on after a wait still reaches the older handler"] = function(t)
		local heard = {}
		listen(t, "f6", "old", heard, true)
		t.ctx.ui.key({
			key = "f6",
			description = "Ask first",
			run = function()
				t.ctx.ui.pick({ title = "Pass it on?", items = { { label = "yes" } } })
				return false
			end,
		})
		t.press("f6")
		t.press("enter")
		t.equal(heard, { "old" })
	end,

	["a handler gets the agent, and one that raises is reported"] = function(t)
		t.ctx.ui.key({
			key = "f6",
			description = "Fail",
			run = function(agent)
				error(`no luck in {agent.id}`)
			end,
		})
		t.screen(200)
		t.press("f6", "a")
		t.contains(t.screen(), `no luck in {t.agent.id}`)
		t.equal(terminal.draft(t), "a|")
	end,

	["a picker's keys reach no handler"] = function(t)
		local heard = {}
		listen(t, "down", "spy", heard, true)
		terminal.run(t, function()
			return t.ctx.ui.pick({ title = "Which?", items = ISSUES })
		end)
		t.press("down")
		t.equal(heard, {})
	end,

	["a key has one name however it is spelt, and a wrong one is refused"] = function(t)
		listen(t, "Shift+Ctrl+Up", "spelt", {}, true)
		t.equal(info(t, "spelt").keys, { "ctrl+shift+up" })
		t.equal(info(t, "spelt").description, "Note spelt")
		for key, complaint in { ["ctrl-t"] = "not a key", ["cmd+t"] = "modifiers", f25 = "f24", ["ctrl+c"] = "always" } do
			t.fails(function()
				listen(t, key, "wrong", {}, true)
			end, complaint)
		end
		t.fails(function()
			t.ctx.ui.bind("undo", { "ctrl+c" })
		end, "always")
	end,

	["bind moves an action, and takes the key from what had it"] = function(t)
		local restore = t.ctx.ui.bind("line-start", { "ctrl+e" })
		t.type("ab")
		t.press("home")
		t.equal(terminal.draft(t), "ab|")
		t.press("ctrl+e")
		t.equal(terminal.draft(t), "|ab")
		t.equal(info(t, "line-end").keys, { "end" })
		restore()
		t.press("ctrl+e")
		t.equal(terminal.draft(t), "ab|")
	end,

	["bind moves a plugin's key, even one that comes later, or switches it off"] = function(t)
		local heard = {}
		t.ctx.ui.bind("mine", { "f7", "f8" })
		listen(t, "f6", "mine", heard, true)
		t.press("f6", "f7", "f8")
		t.ctx.ui.bind("mine", {})
		t.press("f6", "f7")
		t.equal(heard, { "mine", "mine" })
	end,

	["a binding that is replaced gives its key back"] = function(t)
		t.ctx.ui.bind("undo", { "ctrl+a" })
		t.ctx.ui.bind("undo", { "f6" })
		t.equal(info(t, "line-start").keys, { "home", "ctrl+a" })
	end,

	["of two bindings to one key, the newest wins"] = function(t)
		t.ctx.ui.bind("left", { "f6" })
		t.ctx.ui.bind("line-start", { "f6" })
		t.type("ab")
		t.press("f6")
		t.equal(terminal.draft(t), "|ab")
	end,

	["Enter and Alt+Enter can change places"] = function(t)
		t.ctx.ui.bind("newline", { "enter" })
		t.ctx.ui.bind("send", { "alt+enter" })
		t.script({ "Hi." })
		t.type("one\ntwo")
		t.press("alt+enter")
		t.agent.wait()
		t.equal(terminal.said(t), { "one\ntwo" })
	end,

	["a completion is filtered, and puts its value in place of the word"] = function(t)
		t.ctx.ui.complete({ trigger = "%", items = ISSUES })
		t.type("100% of")
		t.lacks(t.screen(), "crash")
		t.type(" %")
		terminal.in_order(t, "❯ %12 crash  on start", "%34 typo")
		t.type("cr")
		t.lacks(t.screen(), "typo")
		t.press("tab")
		t.equal(terminal.draft(t), "100% of %12 |")
		t.type("%")
		t.press("down", "enter")
		t.equal(terminal.draft(t), "100% of %12 %34 typo |")
	end,

	["Esc closes the menu and nothing else, and Enter then sends the words as they are"] = function(t)
		t.ctx.ui.complete({ trigger = "%", items = ISSUES })
		terminal.start_turn(t)
		t.type("%1")
		t.press("escape")
		t.lacks(t.screen(), "crash")
		t.equal(t.agent.busy, true)
		t.press("enter")
		t.contains(t.screen(), "steering: %1\n")
	end,

	["a function gets the query, sorted keeps its list, and send sends"] = function(t)
		t.ctx.ui.complete({
			trigger = "%",
			sorted = true,
			items = function(query)
				return { { label = "unlike", value = `<{query}>`, send = true } }
			end,
		})
		t.type("%zé")
		t.equal(terminal.send(t), "<zé>")
	end,

	["with line, the trigger counts at the start only, and the query is the whole rest"] = function(t)
		t.ctx.ui.complete({
			trigger = "%",
			line = true,
			sorted = true,
			items = function(query)
				return { { label = `asked for [{query}]` } }
			end,
		})
		t.type("%a b")
		t.contains(t.screen(), "asked for [a b]")
		t.press("ctrl+u")
		t.type("a %b")
		t.lacks(t.screen(), "asked for")
	end,

	["a completer that raises costs only its own items"] = function(t)
		t.ctx.ui.complete({ trigger = "%", items = ISSUES })
		t.ctx.ui.complete({ trigger = "%", items = error })
		t.type("%")
		terminal.in_order(t, "the completion of `%` failed", "%12 crash")
	end,

	["a completer whose list is not of items is refused"] = function(t)
		t.fails(function()
			t.ctx.ui.complete({ trigger = "%", items = { "crash", "typo" } })
		end, "invalid:")
	end,

	["the newest handler that returns text replaces a paste, and one that raises loses nothing"] = function(t)
		t.ctx.ui.on_paste(function(pasted)
			return if pasted == "kept" then nil else string.upper(pasted)
		end)
		t.ctx.ui.on_paste(function(pasted)
			assert(pasted ~= "kept", "cannot read it")
			return if pasted == "a" then "1" else nil
		end)
		t.screen(200)
		for _, pasted in { "a", "b", "kept" } do
			t.paste(pasted)
		end
		t.equal(terminal.draft(t), "1Bkept|")
		t.contains(t.screen(), "cannot read it")
	end,

	["set_draft puts the cursor between characters, drops escapes, and can be undone"] = function(t)
		t.type("mine")
		for cursor, expected in { [0] = "|a漢b", [2] = "a漢|b", [4] = "a漢|b", [99] = "a漢b|" } do
			t.equal(t.ctx.ui.set_draft("a漢b", cursor), true)
			t.equal(terminal.draft(t), expected)
		end
		t.press("ctrl+_")
		t.equal(terminal.draft(t), "mine|")
		t.ctx.ui.set_draft("one\27[31m\r\ntwo")
		t.equal(terminal.draft(t), "one\ntwo|")
	end,

	["act edits, but only the user can send, stop or leave"] = function(t)
		t.type("one two")
		t.equal(t.ctx.ui.act("word-left"), true)
		t.ctx.ui.act("cut-to-end")
		for _, action in { "send", "queue", "stop", "leave", "suspend", "external-editor" } do
			t.fails(function()
				t.ctx.ui.act(action)
			end, "denied: only the user")
		end
		t.fails(function()
			t.ctx.ui.act("word-lfet")
		end, "word-left")
		t.equal(terminal.draft(t), "one |")
	end,

	["cues reach the terminal without escapes"] = function(t)
		t.screen()
		local before = #t.cues
		t.equal(
			{ t.ctx.ui.alert("a\7\nb"), t.ctx.ui.title("c\27]0;x\7d"), t.ctx.ui.copy("e\n\tf") },
			{ true, true, true }
		)
		t.equal(table.move(t.cues, before + 1, before + 3, 1, {}), {
			{ kind = "alert", text = "a b" },
			{ kind = "title", text = "cd" },
			{ kind = "copy", text = "e\n\tf" },
		})
	end,
}
