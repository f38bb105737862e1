--!strict

local encoding = require("@wrench/encoding")

local PNG = encoding.from_base64(
	"iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

local function add_command(t: Test, usage: string): { string }
	local runs = {}
	t.ctx.commands.register({
		name = "zebra",
		description = "Count stripes",
		usage = usage,
		run = function(line)
			table.insert(runs, line)
		end,
		complete = function()
			return { "black", "white" }
		end,
	})
	return runs
end

local function send(t: Test): Message
	t.script({ "ok" })
	t.press("enter")
	t.agent.wait()
	local messages = t.requests[#t.requests].messages
	return messages[#messages]
end

return {
	["a slash lists commands with their usage, and Enter runs one that needs no argument"] = function(t: Test)
		local runs = add_command(t, "[COLOUR]")
		t.type("/")
		t.contains(t.screen(), "❯ /help")
		t.type("zeb")
		t.contains(t.screen(), "❯ /zebra  Count stripes · [COLOUR]")
		t.lacks(t.screen(), "List the commands")
		t.press("enter")
		t.equal(runs, { "" })
	end,

	["a command that needs an argument is completed, and then its argument"] = function(t: Test)
		local runs = add_command(t, "COLOUR [COUNT]")
		t.type("/zeb")
		t.press("enter")
		t.equal(runs, {})
		t.contains(t.screen(), "❯ black")
		t.type("w")
		t.press("tab", "enter")
		t.equal(runs, { "white" })
	end,

	["@ finds a file by any part of its path, and attaches it whatever its name holds"] = function(t: Test)
		t.write("src/deep/parser.rs", "plain content")
		t.write('my notes/the "plan".txt', "spaced content")
		t.type("see @pars")
		t.contains(t.screen(), "❯ src/deep/parser.rs")
		t.press("tab")
		t.type("@plan")
		t.press("enter")
		t.equal(t.ctx.ui.draft(), [[see @src/deep/parser.rs @"my notes/the \"plan\".txt" ]])
		local sent = send(t).text
		t.contains(sent, "plain content")
		t.contains(sent, "spaced content")
	end,

	["an image's path attaches it, however the terminal pastes it"] = function(t: Test)
		t.write("my shot.png", PNG)
		local folder = t.ctx.paths.workspace
		local forms = {
			`{folder}/my shot.png`,
			`'{folder}/my shot.png' `,
			`"{folder}/my shot.png"`,
			`{folder}/my\\ shot.png `,
			`file://{folder}/my%20shot.png\n`,
		}
		t.screen()
		for _, pasted in forms do
			t.ctx.ui.set_draft("see")
			t.paste(pasted)
			t.equal(t.ctx.ui.draft(), `see @"{folder}/my shot.png" `)
		end
		t.equal(#send(t).images, 1)
	end,

	["several dropped images are all attached"] = function(t: Test)
		t.write("a b.png", PNG)
		t.write("c.png", PNG)
		t.paste("a\\ b.png c.png")
		t.equal(#send(t).images, 2)
	end,

	["other pastes, and those into a command, stay as they are"] = function(t: Test)
		t.write("real.png", PNG)
		t.write("fake.png", "text")
		t.screen()
		for before, pasted in
			{ [""] = "fake.png", ["a "] = "gone.png", ["b "] = "rm real.png", ["!file "] = "real.png" }
		do
			t.ctx.ui.set_draft(before)
			t.paste(pasted)
			t.equal(t.ctx.ui.draft(), before .. pasted)
		end
	end,
}
