return {
	["the user sees the question and its choices, and the model the answer"] = function(t)
		t.answer("blue")
		t.contains(t.call("ask_user", { question = "Which?", choices = { "red", "blue" } }), "answered: blue")
		t.equal(t.shown, { "Which?\nred\nblue" })
	end,

	["with no answer, the model is told how to go on"] = function(t)
		t.contains(t.call("ask_user", { question = "Which?" }), "nobody is there")
	end,
}
