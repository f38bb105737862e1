return {
	["counts the lines of a file"] = function(t: Test)
		t.write("notes.txt", "one\ntwo\n")
		t.equal(t.call("TOOL", { path = "notes.txt" }), "2 lines")
	end,

	["gives the model the count"] = function(t: Test)
		t.write("notes.txt", "one\ntwo\n")
		t.turn("How long is it?", { { calls = { { name = "TOOL", args = { path = "notes.txt" } } } }, "Short." })
		t.equal(t.agent.messages(-2)[1].text, "2 lines")
	end,
}
