local function tour(t)
	t.patch('[[row]]\nid = "tour"\nconfig = { pace = 0 }')
	t.prompt("go")
	return t.agent.wait()
end

local function called(t)
	local names = {}
	for _, message in t.agent.messages() do
		names[#names + 1] = message.name
	end
	return names
end

return {
	["it forges a tool, uses it and drops it, with no question"] = function(t)
		local outcome = tour(t)
		t.equal(outcome.status, "done")
		t.equal(called(t), { "plugin_attach", "count_letter", "plugin_detach" })
		t.contains(outcome.text, "r 3 times")
		t.contains(outcome.text, "is gone from my tools")
		t.equal(#t.approvals, 0)
	end,

	["it says that it is a script, and what to type"] = function(t)
		t.contains(table.concat(t.shown, "\n"), "Type go")
		t.contains(tour(t).text, "scripted tour")
		t.contains(t.agent.messages()[2].text, "no model wrote these words")
	end,

	["it wins over WRENCH_MODEL"] = function(t)
		t.setenv("WRENCH_MODEL", "scripted/model")
		t.equal(t.ctx.agents.open().model, "tour/scripted")
	end,

	["it can be taken twice"] = function(t)
		tour(t)
		t.contains(tour(t).text, "r 3 times")
		t.equal(#called(t), 6)
	end,

	["it stops at a failure, and says so"] = function(t)
		t.patch('[[row]]\nid = "create"\ndisabled = true')
		t.contains(tour(t).text, "stops here, since plugin_attach failed")
	end,
}
