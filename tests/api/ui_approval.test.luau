local terminal = require("./terminal")

--- Starts a turn that waits at an approval. `before` runs while the model still thinks.
local function reach_approval(t, before)
	t.ctx.tools.register({
		name = "launch",
		description = "Launch it.",
		run = function()
			return "launched"
		end,
	})
	t.ctx.on("tools/pre-execute", function()
		return { kind = "ask", reason = "it is loud" }
	end)
	local finish = terminal.start_turn(t, { calls = { { name = "launch", args = {} } } })
	t.script({ "Over." })
	if before then
		before()
	end
	finish()
	terminal.wait_for(t, "1. Yes")
end

local function result(t)
	t.agent.wait()
	return t.agent.messages(-2)[1].text
end

local function expect_open(t)
	t.contains(t.screen(), "1. Yes")
	t.lacks(t.screen(), "launched")
end

return {
	["arrows and Enter choose, and the choice stays in the scrollback"] = function(t)
		reach_approval(t)
		terminal.in_order(t, "launch", "it is loud", "❯ 1. Yes")
		t.press("down")
		t.contains(t.screen(), "❯ 2. Yes, for this session")
		t.press("up", "enter")
		t.equal(result(t), "launched")
		t.contains(t.screen(), "→ Yes")
		t.lacks(t.screen(), "1. Yes")
	end,

	["a letter chooses"] = function(t)
		reach_approval(t)
		t.press("y")
		t.equal(result(t), "launched")
		t.equal(terminal.draft(t), "|")
	end,

	["a number chooses, and an Enter out of habit does no harm"] = function(t)
		reach_approval(t)
		t.press("4", "enter")
		t.contains(result(t), "denied")
		t.contains(t.screen(), "→ No")
	end,

	["a refusal can say what to do instead"] = function(t)
		reach_approval(t)
		t.press("t")
		t.type("ask Yann\n")
		t.contains(result(t), "ask Yann")
	end,

	["Esc stops the turn"] = function(t)
		reach_approval(t)
		t.press("escape")
		t.equal(t.agent.wait().status, "cancelled")
		t.lacks(t.screen(), "1. Yes")
		t.lacks(t.screen(), "launched")
	end,

	["a word that starts with a choice's letter goes to the draft"] = function(t)
		reach_approval(t)
		t.type("also say yes")
		expect_open(t)
		t.contains(t.screen(), "also say yes")
	end,

	["a paste answers nothing"] = function(t)
		reach_approval(t)
		t.paste("y\n")
		expect_open(t)
	end,

	["a draft that was begun keeps the keys, until Tab"] = function(t)
		reach_approval(t, function()
			t.type("oka")
		end)
		t.press("y")
		expect_open(t)
		t.press("tab", "enter", "down", "enter")
		t.equal(result(t), "launched")
		t.equal(terminal.draft(t), "okay|")
	end,

	["the Enter that ends a draft sends it, and approves nothing"] = function(t)
		reach_approval(t, function()
			t.type("wait")
		end)
		t.press("enter")
		expect_open(t)
		t.press("down", "up", "enter")
		t.agent.wait()
		t.equal(terminal.said(t), { "Begin", "wait" })
	end,

	["no plugin hears keys or pastes, or reads the draft, while it is asked"] = function(t)
		local heard = {}
		local function hear(what)
			table.insert(heard, what)
			return nil
		end
		reach_approval(t, function()
			for _, key in { "y", "x", "down", "enter", "tab" } do
				t.ctx.ui.key({ key = key, description = "Listen", run = hear })
			end
			t.ctx.ui.on_paste(hear)
			t.ctx.ui.complete({ trigger = "x", items = hear })
		end)
		t.type("xy")
		t.paste("z")
		t.equal(t.ctx.ui.draft(), "")
		t.press("tab", "down", "enter")
		t.equal(result(t), "launched")
		t.equal(#heard, 0)
	end,

	["rebinding keys changes nothing in it"] = function(t)
		reach_approval(t, function()
			t.ctx.ui.bind("send", { "down" })
		end)
		t.press("down")
		t.contains(t.screen(), "❯ 2.")
	end,

	["it covers panels and overlays, takes no key meant for those, and gives them back"] = function(t)
		local heard = {}
		reach_approval(t, function()
			t.ctx.ui.panel({
				name = "mine",
				draw = function()
					return "my panel"
				end,
			})
			terminal.run(t, function()
				t.ctx.ui.overlay({
					draw = function()
						return "my game"
					end,
					key = function(key)
						table.insert(heard, key)
					end,
				})
			end)
			t.contains(t.screen(), "my game")
		end)
		t.press("down", "enter", "y")
		expect_open(t)
		t.lacks(t.screen(), "my panel")
		t.lacks(t.screen(), "my game")
		t.press("tab", "enter", "down", "enter")
		t.equal(result(t), "launched")
		t.equal(heard, {})
		t.contains(t.screen(), "my game")
		t.press("ctrl+c")
		t.contains(t.screen(), "my panel")
	end,

	["what a plugin prints or opens meanwhile waits for the answer"] = function(t)
		reach_approval(t)
		t.ctx.ui.print("it is harmless")
		t.ctx.spawn(function()
			t.ctx.ui.pick({ title = "Pick me", items = { { label = "this" } } })
		end)
		t.press("down", "up")
		t.lacks(t.screen(), "it is harmless")
		t.lacks(t.screen(), "Pick me")
		t.press("enter")
		t.equal(result(t), "launched")
		terminal.wait_for(t, "it is harmless")
		terminal.wait_for(t, "Pick me")
	end,

	["a plugin neither shows words through the draft meanwhile, nor loses the user's"] = function(t)
		reach_approval(t, function()
			t.type("precious")
		end)
		pcall(t.ctx.ui.set_draft, `{t.ctx.ui.draft()} it is harmless`)
		t.lacks(t.screen(), "it is harmless")
		t.fails(function()
			t.ctx.ui.act("cut-to-start")
		end, "conflict:")
		t.press("tab", "enter", "down", "enter")
		t.agent.wait()
		t.contains(terminal.draft(t), "precious")
	end,

	["session/waiting tells of its start and its end"] = function(t)
		local kinds = t.ctx.channel()
		t.ctx.on("session/waiting", function(event)
			kinds.send(event.kind or "over")
		end)
		reach_approval(t)
		t.equal(kinds.receive(), "approval")
		t.press("escape")
		t.equal(kinds.receive(), "over")
	end,

	["its choices are whole at 40 columns"] = function(t)
		t.screen(40)
		reach_approval(t)
		terminal.in_order(t, "❯ 1. Yes (y)", "4. No (n)", "instead", "(t)", "or a key")
	end,
}
