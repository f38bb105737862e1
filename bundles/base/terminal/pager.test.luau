--!strict
--!permissions full

local function call(name: string, args: any, reasoning: string?): Reply
	return { calls = { { name = name, args = args } }, reasoning = reasoning }
end

local function bash(command: string): Reply
	return call("bash", { command = command })
end

return {
	["the pager starts at the latest entry, steps back, and closes with each of its keys"] = function(t: Test)
		t.write("a.py", "first = 1\n")
		t.turn("go", { call("read", { path = "a.py" }, "let me look"), bash("echo later"), "ok" })
		t.press("ctrl+o")
		t.contains(t.screen(), "$ echo later\n\nlater\n")
		t.contains(t.screen(), "3 of 3")
		t.press("left")
		t.contains(t.screen(), "\n1  first = 1\n")
		t.press("left", "left")
		t.contains(t.screen(), "\nlet me look\n")
		for _, key in { "q", "escape", "ctrl+o", "ctrl+c" } do
			t.contains(t.screen(), "q closes")
			t.press(key)
			t.lacks(t.screen(), "q closes")
			t.press("ctrl+o")
		end
	end,

	["it scrolls by rows and pages, and stops at both ends"] = function(t: Test)
		t.turn("go", { bash("seq 98"), "ok" })
		t.press("ctrl+o", "k", "j", "down")
		t.contains(t.screen(), " 3-22/100")
		t.press("pagedown")
		t.contains(t.screen(), " 23-42/100")
		t.press("G", "j", "k")
		t.contains(t.screen(), " 80-99/100")
		t.press("g")
		t.contains(t.screen(), " 1-20/100")
	end,

	["a search goes through all entries"] = function(t: Test)
		t.write("old", `{string.rep("hay\n", 50)}A Needle one\n`)
		t.write("new", `{string.rep("hay\n", 50)}a needle two\n`)
		t.turn("go", { bash("cat old"), bash("cat new"), "ok" })
		t.press("ctrl+o")
		t.type("/a needq")
		t.press("backspace", "enter")
		t.contains(t.screen(), "a needle two")
		t.press("n")
		t.contains(t.screen(), "A Needle one")
		t.press("N")
		t.contains(t.screen(), "a needle two")
		t.type("/straw\n")
		t.contains(t.screen(), '"straw" is in no entry')
	end,

	["the middle of a result that was too long for the model is there too"] = function(t: Test)
		t.write("big", `{string.rep(`{string.rep("hay ", 25)}\n`, 600)}needle here\n`)
		t.ctx.tools.register({
			name = "probe",
			description = "",
			run = function()
				return `{t.read("big")}{string.rep("straw ", 10000)}`
			end,
		})
		t.turn("go", { bash("cat big; head -600 big"), call("probe", {}), "ok" })
		t.lacks(t.agent.messages()[3].text, "needle")
		t.lacks(t.agent.messages()[5].text, "needle")
		t.press("ctrl+o")
		t.type("/needle\n")
		t.contains(t.screen(), "needle here")
		t.contains(t.screen(), "2 of 2")
		t.press("n")
		t.contains(t.screen(), "needle here")
		t.contains(t.screen(), "1 of 2")
	end,

	["a huge line can be read to its end"] = function(t: Test)
		t.turn("go", { { text = "ok", reasoning = `{string.rep("é字x", 20000)} finis` } })
		t.press("ctrl+o", "G")
		t.contains(t.screen(), "finis")
	end,

	["a subagent's entry has its steps, which open in turn, also after a resume"] = function(t: Test)
		t.turn("go", { call("subagent", { prompt = "count" }), bash("echo $((6 * 7))"), "it is done", "ok" })
		t.resume()
		t.press("ctrl+o")
		t.contains(t.screen(), "count\n\n● bash echo $((6 * 7))\n\nit is done")
		t.press("enter")
		t.contains(t.screen(), "\n42\n")
		t.press("q")
		t.contains(t.screen(), "it is done")
		t.press("enter", "ctrl+o")
		t.lacks(t.screen(), "q closes")
	end,

	["during a turn it shows a subagent that still works, and Esc leaves the turn running"] = function(t: Test)
		local reached = t.ctx.channel()
		local release = t.ctx.channel()
		local function held(): string
			reached.send(true)
			release.receive()
			return "done"
		end
		t.screen()
		t.script({ call("subagent", { prompt = "count" }), bash("echo hi"), held, "ok" })
		t.prompt("go")
		reached.receive()
		t.press("ctrl+o")
		t.contains(t.screen(), "● bash echo hi\n\n[still working]")
		t.press("escape")
		release.send(true)
		t.equal(t.agent.wait().status, "done")
	end,

	["with nothing to expand, the key says so"] = function(t: Test)
		t.press("ctrl+o")
		t.contains(t.screen(), "no result or reasoning to expand")
	end,
}
