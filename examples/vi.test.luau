--- The draft, with a bar for its cursor.
local function draft(t)
	local text, cursor = t.ctx.ui.draft()
	return `{string.sub(text, 1, cursor)}|{string.sub(text, cursor + 1)}`
end

local function normal_mode(t, text)
	t.paste(text)
	t.press("escape")
end

--- Starts a turn whose reply never comes.
local function start_endless_turn(t)
	local asked = t.ctx.channel()
	t.script({
		function()
			asked.send(true)
			t.ctx.channel().receive()
		end,
	})
	t.prompt("Think")
	asked.receive()
end

return {
	["Esc leaves the draft in sight, and i goes back to typing"] = function(t)
		normal_mode(t, "helo")
		t.contains(t.screen(), "helo")
		t.contains(t.screen(), "NORMAL")
		t.type("qz i")
		t.lacks(t.screen(), "NORMAL")
		t.type("l")
		t.equal(draft(t), "hell|o")
	end,

	["motions move by characters, words and lines"] = function(t)
		normal_mode(t, "één two, three")
		for _, step in { "0 |één two, three", "w één |two, three", "w één two|, three", "b één |two, three" } do
			t.type(string.sub(step, 1, 1))
			t.equal(draft(t), string.sub(step, 3))
		end
		t.type("$llhhl")
		t.equal(draft(t), "één two, thr|ee")
		t.type("0eea!")
		t.equal(draft(t), "één two!|, three")
	end,

	["x, dw and D delete, and u takes each back"] = function(t)
		normal_mode(t, "one two three")
		t.type("0xdw")
		t.equal(draft(t), "|two three")
		t.type("wD")
		t.equal(draft(t), "two| ")
		t.type("uuu")
		t.equal(draft(t), "|one two three")
		t.press("ctrl+r")
		t.equal(draft(t), "|ne two three")
	end,

	["dd deletes a line, the last one too"] = function(t)
		normal_mode(t, "one\ntwo\nthree")
		t.type("kdd")
		t.equal(draft(t), "one\n|three")
		t.type("dd")
		t.equal(draft(t), "on|e")
		t.type("dddd")
		t.equal(draft(t), "|")
	end,

	["cw changes a word, and keeps the space after it"] = function(t)
		normal_mode(t, "one two three")
		t.type("0wcw2")
		t.equal(draft(t), "one 2| three")
	end,

	["Enter sends from normal mode"] = function(t)
		t.script({ "Hi." })
		normal_mode(t, "hello!")
		t.type("x\n")
		t.equal(t.agent.wait().text, "Hi.")
		t.equal(t.agent.messages()[1].text, "hello")
		t.lacks(t.screen(), "NORMAL")
	end,

	["Esc stops a turn, in either mode"] = function(t)
		start_endless_turn(t)
		t.press("escape")
		t.equal(t.agent.wait().status, "cancelled")
		t.lacks(t.screen(), "NORMAL")

		t.press("escape")
		start_endless_turn(t)
		t.press("escape")
		t.equal(t.agent.wait().status, "cancelled")
		t.contains(t.screen(), "NORMAL")
	end,
}
