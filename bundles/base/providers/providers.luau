--!strict

local presets: { Provider } = require("./presets")

type Config = { [string]: { [string]: any } }

local function is_map(value: any): boolean
	return type(value) == "table" and #value == 0
end

--- Tables merge key by key; anything else, a list too, is replaced.
local function merge(base: any, changes: any): any
	if not (is_map(base) and is_map(changes)) then
		return changes
	end
	local merged = table.clone(base)
	for key, value in changes do
		merged[key] = merge(base[key], value)
	end
	return merged
end

--- The presets in their order, then the user's own providers by name.
local function configured(config: Config): { Provider }
	local providers: { Provider } = {}
	local rest = table.clone(config)
	for _, preset in presets do
		providers[#providers + 1] = if config[preset.name] then merge(preset, config[preset.name]) else preset
		rest[preset.name] = nil
	end

	local names: { string } = {}
	for name in rest do
		table.insert(names, name)
	end
	table.sort(names)
	for _, name in names do
		if not rest[name].base_url then
			error(`invalid: "{name}" is not a preset, so it needs a base_url, such as "https://example.com/v1"`, 0)
		end
		providers[#providers + 1] = merge({ name = name, protocol = "chat" }, rest[name])
	end
	return providers
end

local function permissions(config: any): Permissions
	local net: { string }, env: { string } = {}, {}
	for _, provider in configured(config) do
		if provider.base_url then
			table.insert(net, provider.base_url)
		end
		if provider.key_env then
			table.insert(env, provider.key_env)
		end
	end
	return { steer = true, net = net, env = env }
end

local plugin: Plugin = {
	name = "providers",
	description = "Model providers: the presets, and those in this row's config.",
	inject = { "llm" },
	config = { type = "object", additionalProperties = { type = "object" } },
	permissions = permissions,
	apply = function(ctx: Context, config: Config)
		for _, provider in configured(config) do
			ctx.llm.provider(provider)
		end
	end,
}

return plugin
