--!strict
-- A consumer of a service: a tool that exists for as long as something provides `glossary`.

local plugin: Plugin = {
	inject = { "tools", "glossary" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "glossary",
			description = "Look up one of the user's terms or, given a meaning, define it.",
			parameters = {
				type = "object",
				properties = { term = { type = "string" }, meaning = { type = "string" } },
				required = { "term" },
			},
			read_only = function(args: any): boolean
				return args.meaning == nil
			end,
			run = function(args: { term: string, meaning: string? })
				if args.meaning then
					ctx.glossary.define(args.term, args.meaning)
				end
				return ctx.glossary.lookup(args.term) or `{args.term} is not defined`
			end,
		})
	end,
}

return plugin
