local words = require("./words")

return {
	["the rest of a line keeps its inner spaces"] = function(t)
		t.equal({ words.split("  deny  bash(a  b) ") }, { "deny", "bash(a  b)" })
		t.equal({ words.split("") }, { "", "" })
	end,

	["completion looks at the word being typed"] = function(t)
		t.equal(words.finished("reload too"), { "reload" })
		t.equal(words.completing("reload too", { "tool-read", "providers" }), { "tool-read" })
		t.equal(words.completing("reload ", { "a", "b" }), { "a", "b" })
	end,
}
