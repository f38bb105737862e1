return {
	["/fork goes on in a copy, and leaves the original as it was"] = function(t)
		t.turn("one", { "1" })
		local original = t.agent.id
		t.contains(t.command("/fork"), `/resume {original}`)
		t.turn("two", { "2" })
		t.equal({ #t.agent.messages(), #t.ctx.session.transcript(original) }, { 4, 2 })
	end,

	["/fork of an empty session says why not"] = function(t)
		t.fails(function()
			t.command("/fork")
		end, "nothing to fork")
	end,

	["/search lists the sessions that hold a text"] = function(t)
		t.turn("about the parser", { "a naïve answer" })
		local id = t.agent.id
		t.command("/new")
		t.turn("something else", { "ok" })
		local found = t.command("/search naïve answer")
		t.contains(found, id)
		t.contains(found, "about the parser")
		t.lacks(found, "something else")
		t.contains(t.command("/search zebra"), "No session")
		t.fails(function()
			t.command("/search")
		end, "give the text")
	end,

	["/export writes Markdown to a new file, and never over an old one"] = function(t)
		t.contains(t.command("/export"), "nothing to export")
		t.turn("a question", { "an answer" })
		t.command("/export")
		t.contains(t.read(`wrench-{t.agent.id}.md`), "an answer")
		t.write("my notes.md", "mine")
		t.fails(function()
			t.command("/export my notes.md")
		end, "never overwritten")
		t.equal(t.read("my notes.md"), "mine")
	end,
}
