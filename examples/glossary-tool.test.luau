return {
	["defines a term and looks it up"] = function(t)
		t.mount("glossary", t.ctx.plugins.reference().examples.glossary)
		t.equal(t.call("glossary", { term = "row" }), "row is not defined")
		t.call("glossary", { term = "row", meaning = "a mounted plugin" })
		t.equal(t.call("glossary", { term = "Row" }), "a mounted plugin")
	end,

	["the tool goes when its service does"] = function(t)
		t.mount("glossary", t.ctx.plugins.reference().examples.glossary)
		t.ctx.plugins.disable("glossary")
		t.fails(function()
			t.call("glossary", { term = "row" })
		end, "not_found")
	end,
}
