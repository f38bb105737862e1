--!strict

local markdown = require("../lib/markdown")
local words = require("../lib/words")

local LIST_TIMEOUT = 5000
local MAX_LISTED = 40

--- What servers have listed, since completion cannot wait for one.
local known: { [string]: boolean } = {}

local models = {}

local function provider_table(providers: { ProviderInfo }): string
	local rows: { { string } } = {}
	for _, provider in providers do
		rows[#rows + 1] = {
			markdown.code(provider.name),
			if provider.ready then "ready" else `needs {markdown.code(provider.key_env or "a key")}`,
			if provider.default_model then markdown.code(provider.default_model) else "",
		}
	end
	return markdown.table({ "Provider", "State", "Default model" }, rows)
end

local function served(ctx: Context, provider: string): string
	local ok, names = pcall(function(): { string }
		return ctx.timeout(LIST_TIMEOUT, function()
			return ctx.llm.models(provider)
		end)
	end)
	if not ok then
		return `{markdown.code(provider)} did not list its models: {markdown.code(tostring(names))}`
	end

	local shown: { string } = {}
	for index, model in names do
		known[`{provider}/{model}`] = true
		if index <= MAX_LISTED then
			shown[index] = markdown.code(model)
		end
	end
	local rest = if #names > MAX_LISTED then ` and {#names - MAX_LISTED} more, which Tab completes` else ""
	return `{markdown.code(provider)} lists {if #shown == 0 then "no models" else table.concat(shown, ", ")}{rest}.`
end

local function overview(ctx: Context, agent: Agent): string
	local providers, model = ctx.llm.providers(), agent.model
	local parts = {
		if model then `The model is {markdown.code(model)}.` else "No model is set.",
		provider_table(providers),
	}
	local current = string.match(model or "", "^([^/]+)/")
	if current and table.find(words.pluck(providers, "name"), current) then
		table.insert(parts, served(ctx, current))
	end
	table.insert(parts, "Switch with `/model PROVIDER/NAME`.")
	return table.concat(parts, "\n\n")
end

function models.run(ctx: Context, name: string, agent: Agent): string
	if name == "" then
		return overview(ctx, agent)
	end
	agent.set_model(name)
	return `The model is now {markdown.code(agent.model or name)}.`
end

function models.complete(ctx: Context, _: string): { string }
	local all = table.clone(known)
	for _, provider in ctx.llm.providers() do
		all[`{provider.name}/{provider.default_model or ""}`] = true
	end
	local names: { string } = {}
	for name in all do
		table.insert(names, name)
	end
	table.sort(names)
	return names
end

return models
