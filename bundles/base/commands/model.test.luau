local ECHO = [[return { inject = { "llm" }, permissions = { steer = true }, apply = function(ctx)
	ctx.llm.provider({ name = "echo", stream = function(request) return { text = `I am {request.model}` } end })
end }]]

return {
	["/model shows the model, and what each provider needs"] = function(t)
		t.setenv("DEEPSEEK_API_KEY", nil)
		local output = t.command("/model")
		t.contains(output, `The model is \`{t.agent.model}\``)
		t.contains(output, "| `deepseek` | needs `DEEPSEEK_API_KEY` | `deepseek-flash` |")
	end,

	["/model takes a name that no list holds, from the next turn on"] = function(t)
		t.mount("echo", ECHO)
		t.contains(t.command("/model echo/brand-new"), "echo/brand-new")
		t.contains(t.turn("who are you?").text, "brand-new")
	end,
}
