--!strict

local text = require("@wrench/text")

local markdown = require("../lib/markdown")
local model_picker = require("./model_picker")
local picker = require("../lib/picker")
local words = require("../lib/words")

local LIST_TIMEOUT = 5000
local LOCAL_TIMEOUT = 2000
local MAX_LISTED = 40

--- What servers have listed, since completion cannot wait for one.
local known: { [string]: boolean } = {}

local models = {}

local function list(ctx: Context, provider: string, timeout: number): (boolean, any)
	return pcall(function(): any
		return ctx.timeout(timeout, function()
			return ctx.llm.models(provider)
		end)
	end)
end

--- A local server has no key to show that it is set up, so it is asked.
local function state_of(ctx: Context, provider: ProviderInfo): string
	if provider.needs then
		return `needs {markdown.code(provider.needs)}`
	elseif not provider.ready then
		return `needs {markdown.code(provider.key_env or "a key")}`
	elseif not provider.server then
		return "ready"
	end
	local ok, problem = list(ctx, provider.name, LOCAL_TIMEOUT)
	if ok then
		return "ready"
	end
	return if string.find(tostring(problem), "cannot reach", 1, true) then "not running" else "not answering"
end

local function provider_table(ctx: Context, providers: { ProviderInfo }): string
	local tasks: { () -> ...any } = {}
	for index, provider in providers do
		tasks[index] = function(): { string }
			local default = if provider.default_model then markdown.code(provider.default_model) else ""
			return { markdown.code(provider.name), state_of(ctx, provider), default }
		end
	end
	return markdown.table({ "Provider", "State", "Default model" }, ctx.all(tasks))
end

local function served(ctx: Context, provider: string): string
	local ok, names = list(ctx, provider, LIST_TIMEOUT)
	if not ok then
		return `{markdown.code(provider)} did not list its models: {markdown.code(tostring(names))}`
	end

	local shown: { string } = {}
	for index, model in names :: { string } do
		known[`{provider}/{model}`] = true
		if index <= MAX_LISTED then
			shown[index] = markdown.code(model)
		end
	end
	local rest = if #names > MAX_LISTED then ` and {#names - MAX_LISTED} more, which Tab completes` else ""
	return `{markdown.code(provider)} lists {if #shown == 0 then "no models" else table.concat(shown, ", ")}{rest}.`
end

local function overview(ctx: Context, agent: Agent): string
	local providers = ctx.llm.providers()
	local model = agent.model
	local parts = {
		if model then `The model is {markdown.code(model)}.` else "No model is set.",
		provider_table(ctx, providers),
	}
	local current = string.match(model or "", "^([^/]+)/")
	if current and table.find(words.pluck(providers, "name"), current) then
		table.insert(parts, served(ctx, current))
	end
	table.insert(parts, "Switch with `/model PROVIDER/NAME`.")
	return table.concat(parts, "\n\n")
end

local function did_you_mean(name: string, names: { string }): string
	local nearest = text.nearest(name, names)
	return if nearest then ` Did you mean {markdown.code(nearest)}?` else ""
end

local function server_warning(ctx: Context, model: ModelInfo): string?
	local provider = markdown.code(model.provider)
	local ok, names = list(ctx, model.provider, LOCAL_TIMEOUT)
	if not ok then
		return `{provider} does not answer: {markdown.code(tostring(names))}`
	end
	-- llama.cpp serves its one model under any name.
	local takes_any = model.server == "llama.cpp" and #names == 1
	if takes_any or table.find(names, model.name) or table.find(names, `{model.name}:latest`) then
		return nil
	end
	return `{provider} does not list {markdown.code(model.name)}.{did_you_mean(model.name, names)}`
end

--- Why the switch may be a mistake. It stands all the same: no list of models is complete, and a server may start later.
local function switch_warning(ctx: Context, typed: string, model: ModelInfo): string?
	local providers = ctx.llm.providers()
	local provider: ProviderInfo = words.pick(providers, "name", model.provider, "provider", "see /model")
	local first = string.match(typed, "^[^/]*") or ""
	local is_provider = table.find(words.pluck(providers, "name"), first) ~= nil
	local place = markdown.code(model.base_url or provider.name)
	if is_provider and first ~= provider.name then
		local hint = if provider.name == "custom" then "unset `WRENCH_BASE_URL`" else `use \`{first}/NAME\``
		return `This is taken as a model on {place}. For the provider {markdown.code(first)}, {hint}.`
	elseif first ~= provider.name and first ~= typed then
		return `There is no provider {markdown.code(first)}, so this is taken as a model on {place}.`
	elseif not provider.ready then
		return `{markdown.code(provider.name)} {state_of(ctx, provider)}.`
	elseif provider.server then
		return server_warning(ctx, model)
	elseif provider.catalogue and not model.in_catalogue then
		local hint = did_you_mean(model.name, ctx.llm.catalogue(provider.catalogue))
		return `The catalogue lacks this model, so its limits are a guess; \`wrench models --refresh\` may add it.{hint}`
	end
	return nil
end

local function switch(ctx: Context, name: string, agent: Agent): string
	agent.set_model(name)
	local id = agent.model or name
	local warning = switch_warning(ctx, name, ctx.llm.model(id))
	return `The model is now {markdown.code(id)}.{if warning then `\n\nWarning: {warning}` else ""}`
end

local function choose(ctx: Context, agent: Agent): string?
	local choice = model_picker.choose(ctx, agent, function(provider: string): (boolean, any)
		return list(ctx, provider, LOCAL_TIMEOUT)
	end)
	if choice.model and choice.model ~= agent.model then
		return switch(ctx, choice.model, agent)
	end
	return choice.message
end

local function run(ctx: Context, name: string, agent: Agent): string?
	local can_pick = picker.is_available(ctx)
	if name == "" then
		return if can_pick then choose(ctx, agent) else overview(ctx, agent)
	elseif name == "list" and can_pick then
		return overview(ctx, agent)
	end
	return switch(ctx, name, agent)
end

local function complete(ctx: Context): { string }
	local all = table.clone(known)
	for _, provider in ctx.llm.providers() do
		all[`{provider.name}/{provider.default_model or ""}`] = true
		if provider.ready and provider.catalogue then
			for _, model in ctx.llm.catalogue(provider.catalogue) do
				all[`{provider.name}/{model}`] = true
			end
		end
	end
	local names: { string } = {}
	for name in all do
		table.insert(names, name)
	end
	table.sort(names)
	return names
end

function models.register(ctx: Context)
	ctx.commands.register({
		name = "model",
		description = "Switch the model, or list the providers",
		usage = "[PROVIDER/NAME | list]",
		during_turn = { "list" },
		run = function(name: string, agent: Agent): string?
			return run(ctx, name, agent)
		end,
		complete = function(): { string }
			return complete(ctx)
		end,
	})
end

return models
