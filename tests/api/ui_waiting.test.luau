local terminal = require("./terminal")

local function register_command(t, name, during_turn)
	t.ctx.commands.register({
		name = name,
		description = "Say whether a turn runs",
		during_turn = during_turn,
		run = function(_, agent)
			return `{name} ran, {if agent.busy then "during" else "after"} the turn`
		end,
	})
end

local function queue(t, message)
	t.type(message)
	t.press("tab")
end

return {
	["Enter steers the turn, and Tab queues for after it"] = function(t)
		local finish = terminal.start_turn(t, { calls = { { name = "glob", args = { pattern = "*" } } } })
		t.script({ "First answer.", "Second answer." })
		queue(t, "later")
		t.type("now\n")
		terminal.in_order(t, "steering: now", "queued: later")
		finish()
		local screen = terminal.wait_for(t, "Second answer.")
		terminal.in_order(t, "now", "First answer.", "later", "Second answer.")
		t.lacks(screen, "steering:")
		t.lacks(screen, "queued:")
		t.equal(terminal.said(t), { "Begin", "now", "later" })
	end,

	["Up takes the last waiting message back, to edit or to drop"] = function(t)
		local finish = terminal.start_turn(t)
		t.script({ "Second answer." })
		t.type("regret\n")
		queue(t, "tpyo")
		t.press("up")
		t.equal(terminal.draft(t), "tpyo|")
		t.lacks(t.screen(), "queued:")
		t.press("ctrl+u", "up")
		t.equal(terminal.draft(t), "regret|")
		t.press("ctrl+u")
		queue(t, "typo")
		finish()
		terminal.wait_for(t, "Second answer.")
		t.equal(terminal.said(t), { "Begin", "typo" })
	end,

	["after Esc the waiting messages stay, and each then gets its own turn"] = function(t)
		terminal.start_turn(t)
		t.script({ "Answer one.", "Answer two.", "Answer three." })
		t.type("one\ntwo\n")
		queue(t, "three")
		t.press("escape")
		t.equal(t.agent.wait().status, "cancelled")
		terminal.in_order(t, "queued: one", "queued: two", "queued: three", "Enter sends")
		t.equal(terminal.said(t), { "Begin" })
		t.press("enter")
		terminal.wait_for(t, "Answer three.")
		terminal.in_order(t, "Answer one.", "two", "Answer two.", "three", "Answer three.")
		t.equal(terminal.said(t), { "Begin", "one", "two", "three" })
	end,

	["a command typed after Esc does not send the messages that were held"] = function(t)
		register_command(t, "peek", true)
		terminal.start_turn(t)
		t.type("held\n")
		t.press("escape")
		t.agent.wait()
		t.type("/peek\n")
		terminal.in_order(t, "peek ran", "queued: held", "Enter sends")
	end,

	["the draft and its cursor outlast the end of a turn, and Esc"] = function(t)
		local finish = terminal.start_turn(t)
		t.type("half")
		t.press("left")
		finish()
		t.agent.wait()
		terminal.start_turn(t)
		t.press("escape")
		t.equal(t.agent.wait().status, "cancelled")
		t.equal(terminal.draft(t), "hal|f")
	end,

	["a waiting message keeps its chip"] = function(t)
		local pasted = string.rep("a line\n", 29) .. "the last"
		local finish = terminal.start_turn(t)
		t.script({ "Read it." })
		t.paste(pasted)
		t.press("enter", "up", "tab")
		t.contains(t.screen(), "queued: [paste #1: 30 lines]")
		finish()
		terminal.wait_for(t, "Read it.")
		t.equal(terminal.said(t), { "Begin", pasted })
	end,

	["Up never takes back what a plugin sent"] = function(t)
		local finish = terminal.start_turn(t, { calls = { { name = "glob", args = { pattern = "*" } } } })
		t.script({ "Done." })
		t.type("mine\n")
		t.agent.send("from a plugin", { deliver = "steer" })
		t.press("up")
		t.equal(terminal.draft(t), "mine|")
		finish()
		t.agent.wait()
		t.equal(terminal.said(t), { "Begin" })
		t.equal(t.agent.messages(-2)[1].text, "from a plugin")
	end,

	["a command runs during a turn only if it says that it may"] = function(t)
		register_command(t, "peek", true)
		register_command(t, "poke", false)
		local finish = terminal.start_turn(t)
		t.type("/poke\n/peek\n")
		terminal.in_order(t, "peek ran, during the turn", "queued: /poke")
		finish()
		terminal.wait_for(t, "poke ran, after the turn")
	end,
}
