--!strict

local NO_ANSWER = "No answer: nobody is there, or the user declined. Do not ask again. "
	.. "Go on with the safest choice and say what you assumed, or stop and say what you need."

local plugin: Plugin = {
	name = "tool-ask-user",
	description = "The ask_user tool.",
	inject = { "tools", "ui" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "ask_user",
			description = "Ask the user a question and wait. Only for what you cannot find out or decide yourself.",
			parameters = {
				type = "object",
				properties = {
					question = { type = "string", minLength = 1 },
					choices = { type = "array", items = { type = "string" }, maxItems = 20 },
				},
				required = { "question" },
				additionalProperties = false,
			},
			read_only = true,
			deferred = true,
			meta = { kind = "other" },
			run = function(args: { question: string, choices: { string }? }): (string, any)
				local answer = ctx.ui.ask(args.question, args.choices)
				if not answer or answer == "" then
					return NO_ANSWER, { summary = "no answer" }
				end
				return `The user answered: {answer}`, { summary = "answered", answer = answer }
			end,
		})
	end,
}

return plugin
