--!strict

local clouds = require("./clouds")
local configured: (config: any) -> { Provider } = require("./configured")

type Config = { catalogue_url: string, [string]: any }

local MODELS_USAGE = "[QUERY] [--json] [--refresh]"
--- Long enough for a local server to load a model.
local WINDOW_TIMEOUT = 180000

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

-- Below, modules are required at their first use, so that start-up does not pay for them.

local function add_models_subcommand(ctx: Context, catalogue_url: string)
	ctx.app.subcommand({
		name = "models",
		description = "List the models in the catalogue: limits, prices, images and efforts",
		usage = MODELS_USAGE,
		fallback = true,
		accepts = function(args: { string }): boolean
			return require("./listing").parse(args) ~= nil
		end,
		run = function(args: { string }): number?
			return require("./listing").run(ctx, args, catalogue_url)
		end,
	})
end

local function watch_windows(ctx: Context)
	-- Before compaction, which goes by the window. Some servers can tell only after a first request.
	ctx.on("agent/pre-step", function(event: { agent: Agent, step: number })
		local id = event.step <= 2 and event.agent.model
		if not id then
			return
		end
		-- If the provider is gone, the request says so.
		local ok, model = pcall(ctx.llm.model, id)
		if ok and model.server then
			require("./windows").check(ctx, event.agent, model, event.step)
		end
	end, { order = -2000, timeout = WINDOW_TIMEOUT })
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
		add_models_subcommand(ctx, config.catalogue_url)
		watch_windows(ctx)
	end,
}

return plugin
