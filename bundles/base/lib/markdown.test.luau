local markdown = require("./markdown")

return {
	["backticks in foreign text cannot end its span or block"] = function(t)
		t.equal(markdown.code("a`b\nc"), "`` a`b c ``")
		t.equal(markdown.block("```\n"), "````\n```\n````")
	end,

	["prose gains no emphasis, links or tags"] = function(t)
		t.equal(markdown.plain("*a* [b]\n<c>"), "\\*a\\* \\[b\\] \\<c\\>")
	end,

	["a bar stays in its cell"] = function(t)
		t.equal(markdown.table({ "A" }, { { "x|y" } }), "| A |\n|---|\n| x\\|y |")
	end,
}
