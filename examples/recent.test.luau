return {
	["lists the sessions that hold the words"] = function(t)
		t.turn("Mend the parser", { "Done." })
		local shown, status = t.subcommand("recent", { "the", "parser" })
		t.equal(status, 0)
		t.contains(shown, t.agent.id)
		t.contains(shown, "Mend the parser")
	end,

	["finding nothing is status 1"] = function(t)
		t.equal(select(2, t.subcommand("recent", { "zeppelin" })), 1)
	end,
}
