local terminal = require("./terminal")
local text = require("@wrench/text")

local LONG_PASTE = string.rep("a line\n", 29) .. "the last"
local CHIP = "[paste #1: 30 lines]"

--- Each case is a draft with a bar for its cursor, keys, and the draft after them.
local function expect_edits(t, cases)
	t.screen()
	for _, case in cases do
		local before, after = string.match(case[1], "^(.*)|(.*)$")
		t.ctx.ui.set_draft(before .. after, #before)
		t.press(table.unpack(string.split(case[2], " ")))
		t.equal({ case[1], case[2], terminal.draft(t) }, case)
	end
end

local function send_all(t, ...)
	for _, message in { ... } do
		t.paste(message)
		terminal.send(t)
	end
end

return {
	["readline's keys move"] = function(t)
		expect_edits(t, {
			{ "one tw|o", "ctrl+a", "|one two" },
			{ "o|ne\ntwo", "ctrl+e", "one|\ntwo" },
			{ "one\ntw|o", "home", "one\n|two" },
			{ "one\n|two", "ctrl+b", "one|\ntwo" },
			{ "|ab", "left ctrl+f right right", "ab|" },
			{ "one, two  |", "alt+b", "one, |two  " },
			{ "|one, two", "alt+f alt+f", "one, two|" },
			{ "one\ntw|o", "up", "on|e\ntwo" },
			{ "o|ne\ntwo", "ctrl+n", "one\nt|wo" },
		})
	end,

	["readline's keys delete, cut and put back"] = function(t)
		expect_edits(t, {
			{ "a|bc", "ctrl+d", "a|c" },
			{ "|a", "backspace delete delete", "|" },
			{ "cat a/b |", "ctrl+w", "cat |" },
			{ "cat a/b|", "alt+backspace", "cat a/|" },
			{ "one| two three", "alt+d", "one| three" },
			{ "one\ntw|o", "ctrl+u", "one\n|o" },
			{ "o|ne\ntwo", "ctrl+k", "o|\ntwo" },
			{ "one|\ntwo", "ctrl+k", "one|two" },
			{ "one |two", "ctrl+k ctrl+a ctrl+y ctrl+y", "twotwo|one " },
			{ "a|bc", "ctrl+t", "ba|c" },
			{ "abc|", "ctrl+t", "acb|" },
			{ "a|b", "alt+enter", "a\n|b" },
			{ "a\\|", "enter", "a\n|" },
		})
	end,

	["a word ends at any punctuation"] = function(t)
		expect_edits(t, { { "src/main.rs|", "alt+b", "src/main.|rs" } })
	end,

	["cuts in a row are put back together"] = function(t)
		expect_edits(t, { { "one two three|", "ctrl+w ctrl+w ctrl+y", "one two three|" } })
	end,

	["a character is what the eye takes for one"] = function(t)
		expect_edits(t, {
			{ "cafe\u{301}|", "backspace", "caf|" },
			{ "|e\u{301}a", "right", "e\u{301}|a" },
			{ "a👨‍👩‍👧|", "left", "a|👨‍👩‍👧" },
			{ "|🇫🇷🇩🇪", "delete", "|🇩🇪" },
			{ "漢e\u{301}|", "ctrl+t", "e\u{301}漢|" },
			{ "漢字漢\nabcd|", "up", "漢字|漢\nabcd" },
			{ "e\u{301}e\u{301}e\u{301}\na|", "up", "e\u{301}|e\u{301}e\u{301}\na" },
		})
	end,

	["a long draft wraps within the screen, and loses nothing"] = function(t)
		t.screen()
		for _, columns in { 40, 200 } do
			for _, unit in { "word ", "x", "漢", "e\u{301}", "a👍🏽", "👨‍👩‍👧", "❤️" } do
				local draft = `<{string.rep(unit, columns * 2 // text.width(unit))}>`
				t.ctx.ui.set_draft(draft)
				local shown = string.match(t.screen(columns), "[^\n]*<.*>")
				for _, row in text.lines(shown) do
					assert(text.width(row) <= columns, row)
				end
				t.equal((string.gsub(string.match(shown, "<.*"), "%s", "")), (string.gsub(draft, "%s", "")))
			end
		end
	end,

	["a tall draft scrolls with its cursor, and shows all again once it is short"] = function(t)
		t.screen(40)
		t.ctx.ui.set_draft(`top{string.rep("\nrow", 30)}\nbottom`)
		t.contains(t.screen(), "bottom")
		t.lacks(t.screen(), "top")
		t.press(table.unpack(table.create(2 * 29, "ctrl+u")))
		terminal.in_order(t, "top\n", "row\n", "row\n")
	end,

	["a wider screen shows the rows that a narrow one had scrolled away"] = function(t)
		t.screen(40)
		t.paste(`first {string.rep("word ", 100)}last`)
		t.lacks(t.screen(), "first")
		t.contains(t.screen(200), "first")
	end,

	["undo takes back a word, a paste or a cut at a time, and redo returns it"] = function(t)
		t.type("one two")
		t.paste(" and more")
		t.press("ctrl+u")
		for _, expected in { "one two and more|", "one two|", "one |", "|", "|" } do
			t.press("ctrl+_")
			t.equal(terminal.draft(t), expected)
		end
		t.press("alt+_", "alt+_")
		t.equal(terminal.draft(t), "one two|")
	end,

	["Ctrl+C clears the draft, and undo brings it back"] = function(t)
		t.type("precious")
		t.press("ctrl+c")
		t.equal(terminal.draft(t), "|")
		t.press("ctrl+_")
		t.equal(terminal.draft(t), "precious|")
	end,

	["Up goes through history, and Down comes back to the draft"] = function(t)
		send_all(t, "first", "second")
		t.type("unsent")
		for _, step in { "up second|", "up first|", "up first|", "down second|", "down unsent|", "down unsent|" } do
			local key, expected = string.match(step, "(%S+) (.*)")
			t.press(key)
			t.equal(terminal.draft(t), expected)
		end
	end,

	["Up passes through a message of several lines"] = function(t)
		send_all(t, "first", "two\nlines")
		t.press("up")
		t.equal(terminal.draft(t), "two\nlines|")
		t.press("up", "up")
		t.equal(terminal.draft(t), "first|")
	end,

	["Ctrl+R searches history, and puts the find in the draft unsent"] = function(t)
		send_all(t, "mend the parser", "run the tests")
		t.type("unsent")
		t.press("ctrl+r", "escape")
		t.equal(terminal.draft(t), "unsent|")
		t.press("ctrl+r")
		t.type("pars\n")
		t.equal(terminal.draft(t), "mend the parser|")
		t.equal(#terminal.said(t), 2)
	end,

	["a short paste is text: it sends nothing, and keeps its tabs"] = function(t)
		t.paste("one\r\n\ttwo\27[31m\n")
		t.equal(terminal.draft(t), "one\n\ttwo\n|")
		t.equal(terminal.said(t), {})
	end,

	["a long paste is a chip, and the model gets all of it"] = function(t)
		t.type("see ")
		t.paste(LONG_PASTE)
		t.paste(string.rep("é", 2000))
		t.contains(t.screen(), `see {CHIP}[paste #2: 2000 characters]`)
		t.equal(terminal.send(t), `see {LONG_PASTE}{string.rep("é", 2000)}`)
		t.lacks(t.screen(), "a line")
	end,

	["a chip is one character"] = function(t)
		t.paste(LONG_PASTE)
		expect_edits(t, {
			{ `a{CHIP}|`, "left", `a|{CHIP}` },
			{ `a{CHIP}|`, "backspace", "a|" },
			{ `|{CHIP}b`, "delete", "|b" },
			{ `a {CHIP}|`, "ctrl+w", "a |" },
			{ `a {CHIP}|`, "alt+b", `a |{CHIP}` },
		})
	end,

	["Ctrl+T never breaks a chip"] = function(t)
		t.paste(LONG_PASTE)
		t.press("ctrl+t")
		t.contains(terminal.send(t), LONG_PASTE)
	end,

	["Up never lands inside a chip"] = function(t)
		t.paste(LONG_PASTE)
		t.press("alt+enter", "a", "b", "c", "up", "x")
		t.contains(terminal.send(t), LONG_PASTE)
	end,

	["a chip outlasts a plugin's change of the draft, and comes back from history"] = function(t)
		t.paste(LONG_PASTE)
		t.ctx.ui.set_draft(`read {t.ctx.ui.draft()}`)
		t.equal(terminal.send(t), `read {LONG_PASTE}`)
		t.press("up")
		t.lacks(t.screen(), "a line")
		terminal.send(t)
		t.equal(terminal.said(t), table.create(2, `read {LONG_PASTE}`))
	end,
}
