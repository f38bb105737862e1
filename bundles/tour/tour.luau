--!strict

local script = require("./script")

local plugin: Plugin = {
	name = "tour",
	description = "A scripted provider that forges a tool, uses it and drops it.",
	inject = { "app", "llm", "ui" },
	permissions = { steer = true },
	config = {
		type = "object",
		properties = {
			pace = { type = "integer", minimum = 0, default = 20, description = "Milliseconds a word, in the REPL" },
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: { pace: number })
		ctx.llm.provider({
			name = "tour",
			description = "A script, not a model",
			default_model = "scripted",
			stream = function(request: Request, emit: (string) -> ()): Reply
				local reply = script.reply(request)
				local pace = if ctx.app.info().interactive then config.pace else 0
				for word in string.gmatch(reply.text or "", "%s*%S+") do
					emit(word :: string)
					ctx.sleep(pace)
				end
				return reply
			end,
		})

		ctx.on("session/start", function(event: SessionStart)
			if event.resumed or event.agent.parent then
				return
			end
			-- WRENCH_MODEL outranks the profile's `model`, and the tour must never spend the user's money.
			event.agent.set_model("tour/scripted")
			if ctx.app.info().interactive then
				ctx.ui.notify("A scripted tour, with no model and no key. Type go and press Enter.")
			end
		end)
	end,
}

return plugin
