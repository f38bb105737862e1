local words = require("./words")

return {
	["the rest of a line keeps its inner spaces"] = function(t)
		t.equal({ words.split("  deny  bash(a  b) ") }, { "deny", "bash(a  b)" })
		t.equal({ words.split("") }, { "", "" })
	end,

	["the word being typed is not finished"] = function(t)
		t.equal(words.finished("reload too"), { "reload" })
	end,
}
