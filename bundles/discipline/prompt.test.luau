return {
	["the section has its name, and the order -90"] = function(t)
		t.ctx.prompt.section({ name = "before", order = -91, text = "a" })
		t.ctx.prompt.section({ name = "after", order = -89, text = "b" })
		local names = {}
		for index, section in t.agent.preamble().sections do
			names[index] = section.name
		end
		t.contains(table.concat(names, " "), "before agent-discipline after")
		t.turn("hi", { "hello" })
		t.contains(t.requests[1].system, "Done means that verify_feature passed")
	end,
}
