--!strict
-- The providers that the presets and the row's config make together.

local fallbacks = require("./fallbacks")
local presets = require("./presets")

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

--- What the user sets for all of a provider's models also beats what the preset sets for some.
local function customise(preset: any, entry: any): Provider
	if not entry then
		return preset
	end
	local base = table.clone(preset)
	if preset.models and is_map(entry.settings) then
		base.models = {}
		for pattern, settings in preset.models do
			local changed = table.clone(settings)
			for key, value in settings do
				if entry.settings[key] ~= nil then
					changed[key] = merge(value, entry.settings[key])
				end
			end
			base.models[pattern] = changed
		end
	end
	local provider = merge(base, entry)
	if entry.extends == preset.name then
		provider.extends = nil
	end
	return provider
end

local function preset_named(name: any): Provider?
	for _, list in { presets, fallbacks } do
		for _, preset in list do
			if preset.name == name then
				return preset
			end
		end
	end
	return nil
end

local function own_provider(name: string, entry: any): Provider
	if not (entry.base_url or entry.extends) then
		error(`invalid: "{name}" is not a preset, so it needs a base_url, such as "https://example.com/v1"`, 0)
	end
	if entry.extends == nil then
		return merge({ name = name, protocol = "chat" }, entry)
	end
	local preset = preset_named(entry.extends)
	if not preset then
		error(`invalid: "{name}" extends "{entry.extends}", which is not a preset; /model lists them`, 0)
	end
	local provider = customise(preset, entry)
	provider.name = entry.name or name
	provider.fallback = entry.fallback
	return provider
end

--- The presets in their order, then the user's own providers by name.
local function configured(config: { [string]: any }): { Provider }
	local providers: { Provider } = {}
	local rest = table.clone(config)
	rest.catalogue_url = nil
	for _, preset in presets do
		table.insert(providers, customise(preset, rest[preset.name]))
		rest[preset.name] = nil
	end
	for _, preset in fallbacks do
		local entry = rest[preset.name]
		-- An entry with an address is a whole provider of the user's. It must not get the preset's key or quirks.
		if not (entry and entry.base_url) then
			table.insert(providers, customise(preset, entry))
			rest[preset.name] = nil
		end
	end

	local names: { string } = {}
	for name in rest do
		table.insert(names, name)
	end
	table.sort(names)
	for _, name in names do
		table.insert(providers, own_provider(name, rest[name]))
	end
	return providers
end

return configured
