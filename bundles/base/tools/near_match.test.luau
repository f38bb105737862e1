local fuzz = require("../fixtures/fuzz")

local function edited(t, content, old, new)
	t.write("f", content)
	t.contains(t.call("edit", { path = "f", old = old, new = new }), "`new` was fitted to the file")
	return t.read("f")
end

local function refused(t, content, old, new)
	t.write("f", content)
	t.contains(t.ctx.tools.try("edit", { path = "f", old = old, new = new }).text, "not_found:")
	t.equal(t.read("f"), content)
end

return {
	["a block at another depth is moved to fit"] = function(t)
		local file = "class A:\n    def f():\n        a\n"
		local expected = "class A:\n    def f():\n        if x:\n            a\n\n    b\n"
		t.equal(edited(t, file, "def f():\n    a", "def f():\n    if x:\n        a\n\nb"), expected)
		t.equal(edited(t, "a\nb\n", "  a\n  b\n", "  a\n    c\n"), "a\n  c\n")
	end,

	["tabs and spaces become what the file has"] = function(t)
		t.equal(edited(t, "{\n\tx\n}", "    x", "    if a {\n        x\n    }"), "{\n\tif a {\n\t\tx\n\t}\n}")
		t.equal(edited(t, "{\n    x\n}", "\tx", "\ty\n\t\tz"), "{\n    y\n        z\n}")
		t.equal(edited(t, "if a:\n    x\n", "if a:\n  x", "if a:\n  if b:\n    x"), "if a:\n    if b:\n        x\n")
	end,

	["old may start within a line, or after its indentation"] = function(t)
		t.equal(edited(t, "\tx = f(\n\t\ta)\n", "f(\n        a)", "g(\n        b)"), "\tx = g(\n\t\tb)\n")
		t.equal(edited(t, "\tif a\n\t\tx\n", "if a\n        x", "if b\n        x\n    y"), "\tif b\n\t\tx\n\ty\n")
	end,

	["lines that are carried over keep their trailing space and endings"] = function(t)
		t.equal(edited(t, "a  \r\nb \r\nc\r\n", "a\nb\nc", "a\nx\nc"), "a  \r\nx\r\nc\r\n")
		t.equal(edited(t, "\u{FEFF}\ta\nb\n", "    a \nb", "    c\nb"), "\u{FEFF}\tc\nb\n")
	end,

	["quotes stay as the file has them"] = function(t)
		t.equal(edited(t, "say('it’s a')", "say('it's a')", "say('it's b')"), "say('it’s b')")
		t.equal(edited(t, 'f("a")', "f(“a”)", "f(“b”)"), 'f("b")')
	end,

	["quotes that cannot be carried over for certain make a plain miss"] = function(t)
		for _, case in
			{
				{ "s = 'it’s ok'", "it's ok", "it's ok, isn't it" },
				{ 'x = "hello"', "x = “hello”", "x = “it’s”" },
				{ "f('it’s', 'a')", "f('it's', 'a')", "f('a', 'it's')" },
				{ "s = 'it’s'", "s = 'it's'", "s = 'it'" },
			}
		do
			t.fails(function()
				edited(t, case[1], case[2], case[3])
			end, "not_found:")
			t.equal(t.read("f"), case[1])
		end
	end,

	["a place that is not the only one, or has another shape, is refused"] = function(t)
		refused(t, "\ta\n\ta\n\ta\n", "  a\n  a", "b")
		refused(t, "if a:\n    x\ny\n", "if a:\n  x\n  y", "z")
		refused(t, "\tx = 10\n", "    x = 1", "    x = 2")
		refused(t, "a\nb\n", "  a\n  b", "  a\nb")
		refused(t, "a\n\tb\n", "\n  \n", "x")
	end,

	["guards see the change as it is made"] = function(t)
		local seen
		t.ctx.on("tools/pre-execute", function(event)
			seen = event.args
		end)
		edited(t, '\tkey = "a"\n', "    key = “a”", "    key = “b”")
		t.equal(seen, { path = "f", old = '\tkey = "a"', new = '\tkey = "b"' })
	end,

	["a random block that is indented another way gives the same file as an exact edit"] = function(t)
		local function block(depths, name, unit, shift)
			local lines = {}
			for index, depth in depths do
				lines[index] = `{string.rep(unit, depth + shift)}{name}{index}`
			end
			return table.concat(lines, "\n")
		end
		fuzz.run(t, 60, function()
			local old = { 0, 1, fuzz.pick({ 0, 1, 2 }), 0 }
			local new = { 0, fuzz.pick({ 0, 1 }), fuzz.pick({ 0, 1, 2 }), fuzz.pick({ 0, 3 }) }
			local unit = fuzz.pick({ "\t", "  ", "    " })
			local given = fuzz.pick({ "\t", "  ", "    " })
			local shift = fuzz.pick({ 1, 2 })
			local file = `top\n{block(old, "old", unit, shift)}\nend\n`
			local result = edited(t, file, block(old, "old", given, 0), block(new, "new", given, 0))
			t.equal(result, `top\n{block(new, "new", unit, shift)}\nend\n`)
		end)
	end,
}
