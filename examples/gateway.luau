--!strict
-- A provider: a team's own server that speaks chat completions, used as --model gateway/NAME.

type Config = { url: string, model: string }

local plugin: Plugin = {
	inject = { "llm" },
	config = {
		type = "object",
		properties = {
			url = { type = "string", env = "GATEWAY_URL", default = "http://localhost:4000/v1" },
			model = { type = "string", default = "default" },
		},
	},
	permissions = function(config: any): Permissions
		return { steer = true, net = { config.url }, env = { "GATEWAY_API_KEY" } }
	end,
	apply = function(ctx: Context, config: Config)
		ctx.llm.provider({
			name = "gateway",
			description = "The team's gateway",
			protocol = "chat",
			base_url = config.url,
			key_env = "GATEWAY_API_KEY",
			default_model = config.model,
			settings = { context_window = 64000 },
			models = { ["*-long"] = { context_window = 1000000 } },
		})
	end,
}

return plugin
