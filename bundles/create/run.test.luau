local function run(t, source)
	return (t.call("run_lua", { source = source }))
end

local function fails(t, source, part)
	return t.fails(function()
		run(t, source)
	end, part)
end

local function configure(t, config)
	t.patch(`[[row]]\nid = "tool-run-lua"\nconfig = \{ {config} }`)
end

return {
	["fifty calls cost one step, and the model sees only the result"] = function(t)
		local source = "for n = 1, 50 do tools.write({ path = `f{n}`, content = 'x' }) end return 'written'"
		t.turn("Go", { { calls = { { name = "run_lua", args = { source = source } } } }, "Done." })
		t.equal(t.read("f50"), "x")
		t.equal(#t.requests[2].messages, 3)
		t.equal(t.requests[2].messages[3].text, "written")
	end,

	["printed lines come first, and tables as JSON"] = function(t)
		t.equal(run(t, "\u{FEFF}print('a', 1, nil, { 2 })\r\nreturn { ok = true }"), 'a 1 nil [2]\n{"ok":true}')
		t.contains(run(t, "local a = 1"), "returned nothing")
	end,

	["call gives text and data"] = function(t)
		t.write("a.txt", "")
		t.equal(run(t, 'local text, data = call("glob", { pattern = "*" }) return text, data.summary'), "a.txt 1 file")
	end,

	["all runs side by side, and keeps the order"] = function(t)
		local arrived = 0
		local function meet(args)
			arrived += 1
			while arrived < 2 do
				t.ctx.sleep(1)
			end
			return args.word
		end
		t.ctx.tools.register({ name = "meet", description = "Wait for another call.", run = meet })
		local source = [[
			local function meet(word) return function() return tools.meet({ word = word }) end end
			return all({ meet("a"), function() end, meet("b") })]]
		t.equal(run(t, source), '["a",false,"b"]')
		t.equal(run(t, "return all({})"), "[]")
		fails(t, "return all({ 1 })", "item 1 is a number")
	end,

	["calls pass the gate"] = function(t)
		t.ctx.on("tools/pre-execute", function(call)
			return if call.name == "write" then { kind = "deny", reason = `not by {call.caller}` } else nil
		end)
		fails(t, "tools.write({ path = 'f', content = '' })", "not by tool-run-lua")
		t.equal(t.ctx.fs.stat("f"), nil)
	end,

	["read-only permissions and hidden tools bind a script"] = function(t)
		t.write("f", "old")
		t.agent.set_permissions("read-only")
		t.contains(run(t, "return tools.read({ path = 'f' })"), "old")
		fails(t, "tools.write({ path = 'f', content = '' })", "denied")
		t.agent.ctx.tools.restrict({ deny = { "read" } })
		fails(t, "call('read', { path = 'f' })", "denied")
		fails(t, "tools.read({ path = 'f' })", 'no tool "read"')
	end,

	["a script has no ctx, and starts no other"] = function(t)
		t.equal(run(t, "return ctx, io"), "nil nil")
		fails(t, "tools.run_lua({ source = '' })", "cannot start another")
	end,

	["errors quote their line, and keep what was printed"] = function(t)
		t.contains(fails(t, "print('so far')\nlocal a = nil + 1", "> 2|local a = nil + 1"), "so far")
		t.contains(fails(t, "if 1 != 2 then end", "> 1|if 1 != 2"), "~=")
		t.contains(fails(t, "\n\ntools.raed({})", "> 3|tools.raed"), 'did you mean "read"?')
		t.contains(fails(t, "\ntools.read({ path = 'absent' })", "> 2|"), "It had made 1 call")
		fails(t, "tools.read('a')", "a tool takes one table")
		fails(t, "all({ function()\nerror('inner')\nend })", "> 2|error('inner')")
	end,

	["a failed call can be caught"] = function(t)
		local source = "local ok, why = pcall(tools.read, { path = 'absent' }) return ok or `caught {why}`"
		assert(string.match(run(t, source), "^caught .*not_found: "))
	end,

	["calls are bounded"] = function(t)
		configure(t, "max_calls = 3")
		local message = fails(t, "while true do tools.glob({ pattern = '*' }) end", "at most 3 calls")
		t.contains(message, "It had made 3 calls")
	end,

	["time is bounded"] = function(t)
		configure(t, "timeout = 50")
		fails(t, "tools.bash({ command = 'sleep 600' })", "timeout: ")
	end,

	["an endless loop is stopped, and the next script runs"] = function(t)
		t.patch('[[row]]\nid = "tool-run-lua"\ncpu_ms = 100')
		fails(t, "while true do end", "endless loop")
		t.equal(run(t, "return 1"), "1")
	end,

	["output is bounded"] = function(t)
		configure(t, "max_bytes = 100")
		local output = run(t, "for n = 1, 1000 do print(n) end return string.rep('é', 1000)")
		t.contains(output, "the rest of what it printed was cut")
		t.contains(output, "1900 more bytes were cut")
		assert(#output < 320, output)
	end,

	["the script that plugin_inspect shows works"] = function(t)
		t.write("long.rs", string.rep("//\n", 600))
		t.write("short.rs", "//\n")
		local guide = t.call("plugin_inspect", { topic = "run_lua" })
		t.equal(run(t, string.match(guide, "```luau\n(.-)```")), '["long.rs"]')
	end,

	["a tool's result that is printed or returned whole is its text"] = function(t)
		t.write("a.txt", "a")
		t.equal(run(t, 'print(tools.edit({ path = "a.txt", old = "a", new = "b" }))'), "Edited a.txt at line 1.\n")
		t.equal(run(t, 'return tools.read({ path = "a.txt" })'), "1|b")
		t.equal(
			run(t, 'local _, data = tools.glob({ pattern = "*" }) return "data", data'),
			'data {"summary":"1 file"}'
		)
	end,
}
