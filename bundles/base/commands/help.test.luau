return {
	["/help lists every command, a plugin's too, as text"] = function(t)
		t.mount(
			"mine",
			[[return { inject = { "commands" }, apply = function(ctx)
				ctx.commands.register({ name = "mine", description = "a | *b*", run = function() end })
			end }]]
		)
		local output = t.command("/help")
		for _, command in t.ctx.commands.list() do
			t.contains(output, `\`/{command.name}`)
		end
		t.contains(output, "a \\| \\*b\\*")
	end,

	["/help NAME shows one command, or the nearest name"] = function(t)
		local output = t.command("/help /quit")
		t.contains(output, "/quit")
		t.lacks(output, "/model")
		t.fails(function()
			t.command("/help modle")
		end, 'did you mean "model"')
	end,
}
