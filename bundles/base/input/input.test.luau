local encoding = require("@wrench/encoding")

local turns = require("../fixtures/turns")

local PNG = "\x89PNG\r\n\x1A\n\0\0\0\rIHDR"

local function sent(t, typed)
	t.equal(t.turn(typed, { "ok" }).status, "done")
	return t.agent.messages(-2)[1]
end

local function deny(t, tool)
	t.ctx.on("tools/pre-execute", function(call)
		return if call.name == tool then { kind = "deny", reason = "not today" } else nil
	end)
end

local function shown(t)
	return table.concat(t.shown, "\n")
end

return {
	["@path attaches a file once, whatever punctuation follows"] = function(t)
		t.write("src/a.txt", "alpha\r\n")
		t.write("my notes.md", "beta")
		t.write("漢.txt", "gamma")
		local typed = 'See (@src/a.txt), @"my notes.md" and @src/a.txt. @漢.txt。'
		t.equal(
			sent(t, typed).text,
			`{typed}\n\n<file path="src/a.txt">\n1|alpha\n</file>\n\n<file path="my notes.md">\n1|beta\n</file>`
				.. '\n\n<file path="漢.txt">\n1|gamma\n</file>'
		)
	end,

	["an address, a decorator and a folder stay text"] = function(t)
		t.write("example.com", "a file")
		t.write("src/a.txt", "alpha")
		local typed = `me@example.com @property @src @ @... @{string.rep("x", 5000)}`
		t.equal(sent(t, typed).text, typed)
		t.equal(shown(t), "")
	end,

	["attachments are bounded by the window, and say where to read on"] = function(t)
		t.model({ context_window = 16000 })
		t.write("big.txt", string.rep("a line of text\n", 100000))
		local text = sent(t, "@big.txt").text
		assert(#text < 16200, "the attachment is not bounded")
		local last, offset = text:match("(%d+)|a line of text\n%[more follows: read on with offset (%d+)%]")
		t.equal(tonumber(offset), last + 1)
	end,

	["an image is known by its bytes"] = function(t)
		for media_type, content in
			{
				["image/png"] = PNG,
				["image/jpeg"] = "\xFF\xD8\xFF\xE0",
				["image/gif"] = "GIF89a\1\0",
				["image/webp"] = "RIFF\n\0\0\0WEBPVP8 ",
			}
		do
			t.write("shot", content)
			t.equal(sent(t, "what is @shot?").images, { { media_type = media_type, data = encoding.base64(content) } })
		end
		t.write("fake.png", "only text")
		t.contains(sent(t, "@fake.png").text, "1|only text")
	end,

	["read attaches an image, and refuses one that is too large"] = function(t)
		t.write("a.png", PNG)
		t.turn("look", { { calls = { { name = "read", args = { path = "a.png" } } } }, "ok" })
		t.equal(t.requests[2].messages[3].images, { { media_type = "image/png", data = encoding.base64(PNG) } })
		t.write("huge.png", PNG .. string.rep("x", 16000001))
		t.fails(function()
			t.call("read", { path = "huge.png" })
		end, "scale it down")
	end,

	["the gate decides on text and images alike"] = function(t)
		t.write("a.txt", "HIDDEN")
		t.write("a.png", PNG)
		deny(t, "read")
		local message = sent(t, "@a.txt @a.png")
		t.lacks(message.text, "HIDDEN")
		t.equal(message.images, nil)
		t.contains(shown(t), "@a.txt is not attached")
		t.contains(message.text, "not today")
	end,

	["a secret is not attached, and the user hears why"] = function(t)
		t.write(`{t.ctx.paths.home}/.ssh/key`, "HIDDEN")
		t.lacks(sent(t, "@~/.ssh/key").text, "HIDDEN")
		t.contains(shown(t), "secret")
	end,

	["text from a plugin neither attaches nor runs"] = function(t)
		t.write("a.txt", "alpha")
		t.script({ "ok" })
		t.agent.send("!touch ran @a.txt")
		t.agent.wait()
		t.equal(t.requests[1].messages[1].text, "!touch ran @a.txt")
		t.equal(t.ctx.fs.stat("ran"), nil)
	end,

	["!command shows its output, asks no model, and is context for the next turn"] = function(t)
		t.write("a.txt", "alpha")
		t.turn("!echo $((6 * 7)) @a.txt")
		t.equal(t.shown, { "42 @a.txt" })
		t.equal(#t.requests, 0)
		sent(t, "why?")
		t.contains(t.requests[1].messages[1].text, "$ echo $((6 * 7)) @a.txt\n<output>\n42 @a.txt\n</output>")
	end,

	["a command that fails shows its output and its status"] = function(t)
		t.turn("!echo oops; exit 3")
		t.equal(t.shown, { "oops\n[exit code 3]" })
	end,

	["!command passes the gate"] = function(t)
		deny(t, "bash")
		t.turn("!touch ran")
		t.contains(shown(t), "not today")
		t.equal(t.ctx.fs.stat("ran"), nil)
	end,

	["cancelling the turn ends the command"] = function(t)
		local ended
		t.ctx.on("tools/result", function(call)
			ended = call.result.text
		end)
		t.prompt("!touch started; sleep 300")
		while not t.ctx.fs.stat("started") do
			t.ctx.sleep(5)
		end
		t.agent.cancel()
		t.equal(t.agent.wait().status, "cancelled")
		while not ended do
			t.ctx.sleep(5)
		end
		t.contains(ended, "cancelled")
		t.equal(#t.requests, 0)
	end,

	["a command's output is live, and stays after Esc, for the model too"] = function(t)
		t.type("!echo $((6 * 7))nd; sleep 300\n")
		turns.await_screen(t, "42nd")
		t.press("escape")
		t.equal(t.agent.wait().status, "cancelled")
		while #t.shown == 0 do
			t.ctx.sleep(5)
		end
		t.contains(shown(t), "42nd")
		sent(t, "why?")
		t.contains(t.requests[1].messages[1].text, "42nd")
	end,

	["a bare ! explains itself, and a Markdown image is no command"] = function(t)
		t.turn("!")
		t.contains(shown(t), "Write a command")
		t.equal(sent(t, "![logo](a.png) is broken").text, "![logo](a.png) is broken")
	end,
}
