local function sent_by(t, line)
	t.script({ "done" })
	t.command(line)
	t.agent.wait()
	return t.agent.messages(-2)[1].text
end

return {
	["/review and /init send their text, and then the rest of the line"] = function(t)
		local review = sent_by(t, "/review the last commit")
		t.contains(review, "Change no file")
		t.contains(review, "\n\nthe last commit")
		t.contains(sent_by(t, "/init"), "Write an AGENTS.md")
	end,

	["they give way to the user's template, and are back when it goes"] = function(t)
		t.write(".agents/prompts/review.md", "My own review")
		t.turn("hi", { "hello" })
		t.equal(sent_by(t, "/review"), "My own review")
		t.lacks(table.concat(t.shown), "skipped")
		t.ctx.fs.remove(".agents/prompts/review.md")
		t.turn("hi", { "hello" })
		t.contains(sent_by(t, "/review"), "Change no file")
	end,

	["they give way to a plugin's command"] = function(t)
		t.mount(
			"mine",
			[[return { inject = { "commands" }, apply = function(ctx)
				ctx.commands.register({ name = "init", description = "Mine", run = function() return "my init" end })
			end }]]
		)
		t.contains(t.command("/init"), "my init")
	end,
}
