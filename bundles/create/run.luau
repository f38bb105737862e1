--!strict

local plugin: Plugin = {
	name = "tool-run-lua",
	description = "The run_lua tool.",
	inject = { "tools" },
	permissions = { tools = "session" },
	config = {
		type = "object",
		properties = {
			timeout = { type = "integer", minimum = 1, default = 300000, description = "Milliseconds for a script" },
			max_calls = { type = "integer", minimum = 0, default = 500 },
			max_bytes = {
				type = "integer",
				minimum = 100,
				default = 30000,
				description = "For what it prints, and for what it returns",
			},
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: any)
		ctx.tools.register({
			name = "run_lua",
			description = "Run a throw-away Luau script, to make many tool calls in one step and see only what it "
				.. 'returns or prints. tools.NAME(args), as in tools.read({path="a"}), returns the text or raises; '
				.. "all({fn,...}) runs functions side by side. No io or ctx.",
			parameters = {
				type = "object",
				properties = { source = { type = "string" } },
				required = { "source" },
				additionalProperties = false,
			},
			run = function(args: { source: string }, call: Call)
				return require("./script")(call, config, args.source)
			end,
		})
	end,
}

return plugin
