local fuzz = require("../fixtures/fuzz")
local mentions = require("./mentions")

local NAMES = { "a.txt", "漢.rs", "src/b(1).c", "100%", "a@b", "end." }
local NOISE = { "@", " @", '"', "x", "a.txt", ".", "x/", "\0", "(", "（", "。", " ", "\n", "denied:" }

local function attached(t, message)
	local whole = mentions(t.ctx, t.agent, message, {}).text
	t.equal(string.sub(whole, 1, #message), message)
	return string.sub(whole, #message + 1)
end

return {
	["a file is attached whatever is around its mention, and never from inside a word"] = function(t)
		for _, name in NAMES do
			t.write(name, "text")
		end
		fuzz.run(t, 100, function()
			local name = fuzz.pick(NAMES)
			local before = fuzz.pick({ "", "see ", "(", "\n", "看，" })
			local after = fuzz.pick({ "", " and", ".", "),", "?!", "。好" })
			local message = before .. fuzz.pick({ `@{name}`, `@"{name}"` }) .. after
			t.equal({ message, attached(t, message) }, { message, `\n\n<file path="{name}">\n1|text\n</file>` })
			t.equal(attached(t, `me@{name}`), "")
		end)
	end,

	["any message that names no file is left as it was typed"] = function(t)
		fuzz.run(t, 200, function()
			local message = fuzz.text(NOISE, 10)
			t.equal({ message, attached(t, message) }, { message, "" })
		end)
	end,

	["a name that ends in punctuation is found before the sentence's own"] = function(t)
		t.write("copy(1)", "text")
		t.contains(attached(t, "See @copy(1)."), '<file path="copy(1)">')
	end,
}
