--!strict

local clouds = require("./clouds")
local configured = require("./configured")
local context_window = require("./context_window")
local models_command = require("./models_command")

type Config = { catalogue_url: string, [string]: any }

local function origin(url: string): string
	return string.match(url, "^%s*(https?://[^/?#]+)") or url
end

local function permissions(config: any): Permissions
	-- Any server on this machine may be asked for its window, that of WRENCH_BASE_URL too.
	local net = { "localhost", "127.0.0.1", "[::1]", origin(config.catalogue_url) }
	local env = { "WRENCH_API_KEY" }
	for _, provider in configured(config) do
		local cloud = clouds[provider.name]
		if provider.base_url then
			net[#net + 1] = if provider.server then origin(provider.base_url) else provider.base_url
		elseif cloud then
			net[#net + 1] = cloud.hosts
			table.move(cloud.variables, 1, #cloud.variables, #env + 1, env)
		end
		if provider.key_env then
			table.insert(env, provider.key_env)
		end
	end
	return { steer = true, net = net, env = env }
end

local function with_address(ctx: Context, provider: Provider): Provider
	local cloud = clouds[provider.name]
	if provider.base_url or not cloud then
		return provider
	end
	local placed = table.clone(provider)
	placed.base_url = cloud.address(ctx.env)
	placed.needs = if placed.base_url then nil else cloud.needs
	return placed
end

local plugin: Plugin = {
	name = "providers",
	description = "Model providers: the presets, and those in this row's config. Also `wrench models`.",
	inject = { "app", "env", "http", "llm", "ui" },
	config = {
		type = "object",
		properties = {
			catalogue_url = { type = "string", default = "https://models.dev/api.json", env = "WRENCH_CATALOGUE_URL" },
		},
		additionalProperties = { type = "object" },
	},
	permissions = permissions,
	apply = function(ctx: Context, config: Config)
		for _, provider in configured(config) do
			ctx.llm.provider(with_address(ctx, provider))
		end
		models_command.register(ctx, config.catalogue_url)
		context_window.watch(ctx)
	end,
}

return plugin
