return {
	["an expression shows its values"] = function(t)
		t.contains(t.command("/lua 1 + 1, nil, 'a'"), "2  nil  a")
		t.contains(t.command("/lua { list = { 1, 'a' }, on = true }"), '{ list = { 1, "a" }, on = true }')
	end,

	["statements run, and print"] = function(t)
		t.contains(t.command("/lua for n = 1, 2 do print('n is', n) end"), "n is  2")
		t.contains(t.command("/lua local x = 20 return x + 1"), "21")
	end,

	["code has ctx and agent"] = function(t)
		t.write("f", "content")
		t.contains(t.command("/lua ctx.fs.read('f')"), "content")
		t.contains(t.command("/lua agent.id"), t.agent.id)
		t.contains(t.command("/lua agent"), "<agent>")
	end,

	["an expression that raises runs once"] = function(t)
		t.fails(function()
			t.command("/lua ctx.fs.write('f', 'x', { mode = 'append' }), error('on purpose')")
		end, "on purpose")
		t.equal(t.read("f"), "x")
	end,

	["a syntax error is about the code as typed"] = function(t)
		local message = t.fails(function()
			t.command("/lua for n = 1 do")
		end, "Expected ','")
		t.lacks(message, "_started")
	end,

	["code is bound by the permission mode"] = function(t)
		t.agent.set_permissions("read-only")
		t.fails(function()
			t.command("/lua ctx.fs.write('f', 'x')")
		end, "denied")
	end,
}
