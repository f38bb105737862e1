return {
	["counts words"] = function(t)
		t.write("poem.txt", "one two\r\n\r\nтри\n")
		t.equal(t.call("wordcount", { path = "poem.txt" }), "3 words")
	end,

	["the model gets the count"] = function(t)
		t.write("poem.txt", "one two")
		t.turn("How long?", { { calls = { { name = "wordcount", args = { path = "poem.txt" } } } }, "Short." })
		local sent = t.requests[2].messages
		t.equal(sent[#sent].text, "2 words")
	end,

	["reads nothing outside the workspace"] = function(t)
		t.fails(function()
			t.call("wordcount", { path = "../elsewhere.txt" })
		end, "denied")
	end,
}
