--!strict

local ASK = { calls = { { name = "ask_user", args = { question = "Which?" } } } }

local function configure(t: Test, config: string)
	t.patch(`[[row]]\nid = "terminal"\nconfig = \{ {config} }`)
	t.screen()
end

local function cues(t: Test, kind: string): string
	t.screen()
	local texts = {}
	for _, cue in t.cues do
		texts[#texts + 1] = if cue.kind == kind then cue.text else nil
	end
	return table.concat(texts, "\n")
end

--- Runs a turn in which a tool asks, and answers it with keys.
local function answer_a_question(t: Test)
	local asked = t.ctx.channel()
	t.ctx.on("session/waiting", asked.send, { order = 1 })
	t.script({ ASK, "ok" })
	t.prompt("go")
	asked.receive()
	t.screen()
	t.type("this\n")
	t.agent.wait()
end

return {
	["the title follows the state, and a tool's question alerts"] = function(t: Test)
		configure(t, "alert_finished = false")
		answer_a_question(t)
		local states = string.gsub(cues(t, "title"), "work · (%a+) · Wrench", "%1")
		t.contains(states, "working\nwaiting\nworking\nidle")
		t.equal(cues(t, "alert"), "waiting for your answer in work")
	end,

	["an approval alerts"] = function(t: Test)
		configure(t, "alert_finished = false")
		local asked = t.ctx.channel()
		t.ctx.on("session/waiting", asked.send, { order = 1 })
		t.ctx.on("tools/pre-execute", function()
			return { kind = "ask" }
		end)
		t.script({ { calls = { { name = "todo", args = {} } } } })
		t.prompt("go")
		asked.receive()
		t.equal(cues(t, "alert"), "waiting for your approval in work")
		t.press("ctrl+c")
		t.agent.wait()
	end,

	["only a long turn alerts at its end"] = function(t: Test)
		configure(t, "long_turn = 3600000")
		t.turn("go", { "ok" })
		t.equal(cues(t, "alert"), "")
		configure(t, "long_turn = 0")
		t.turn("go", { "ok" })
		t.equal(cues(t, "alert"), "finished in work")
	end,

	["a picker that the user opened alerts nobody, even during a turn"] = function(t: Test)
		t.ctx.commands.register({
			name = "choose",
			during_turn = true,
			description = "",
			run = function()
				t.ctx.ui.pick({ title = "Which one", items = { { label = "a" } } })
			end,
		})
		local reached = t.ctx.channel()
		t.screen()
		t.script({
			function()
				reached.send(true)
				t.ctx.channel().receive()
			end,
		})
		t.prompt("go")
		reached.receive()
		t.type("/choose\n")
		t.contains(t.screen(), "Which one")
		t.equal(cues(t, "alert"), "")
		t.lacks(cues(t, "title"), "waiting")
		t.agent.cancel()
		t.agent.wait()
	end,

	["each can be switched off"] = function(t: Test)
		configure(t, "title = false, alert_waiting = false, alert_finished = false, long_turn = 0")
		answer_a_question(t)
		t.equal(t.cues, {})
	end,
}
