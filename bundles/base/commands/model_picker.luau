--!strict
-- The picker of /model: the models of each provider that is set up, and then the other providers.

local markdown = require("../lib/markdown")
local picker = require("../lib/picker")
local size = require("../context/size")

--- Asks a provider's server for its models. Gives false and the reason if it does not tell.
export type Ask = (provider: string) -> (boolean, any)

--- A model, or else what to tell the user.
export type Choice = { model: string?, message: string? }

local model_picker = {}

local function dollars(amount: number): string
	return if amount > 0 and amount < 0.1 then string.format("$%.3g", amount) else string.format("$%.2f", amount)
end

local function prices(price: { input: number, output: number, cached: number? }): string
	local cached = if price.cached then `, {dollars(price.cached)} cached` else ""
	return `{dollars(price.input)} in, {dollars(price.output)} out{cached}`
end

local function model_preview(model: ModelInfo, width: number): { Styled }
	local lines: { Styled } = {}
	picker.add_field(lines, "Window", `{size.short(model.context_window)} tokens`, width)
	if model.output_limit then
		picker.add_field(lines, "Output", `up to {size.short(model.output_limit)} tokens`, width)
	end
	local price = model.price
	picker.add_field(lines, "Price", if price then `{prices(price)}, per million tokens` else "not known", width, 3)
	if price and price.long then
		picker.add_field(lines, "", `above {size.short(price.long.above)}: {prices(price.long)}`, width)
	end
	if model.images ~= nil then
		picker.add_field(lines, "Images", if model.images then "yes" else "no", width)
	end
	if model.efforts then
		local efforts = if #model.efforts == 0 then "it does not reason" else table.concat(model.efforts, ", ")
		picker.add_field(lines, "Effort", efforts, width)
	end
	if model.base_url then
		picker.add_field(lines, "Server", model.base_url, width, 1)
	end
	return lines
end

--- What the provider lacks, as Markdown; nil if it is set up.
local function cure(provider: ProviderInfo): string?
	local name = markdown.code(provider.name)
	if provider.needs then
		return `{name} needs {markdown.code(provider.needs)}.`
	elseif not provider.ready then
		return `{name} needs a key. {markdown.code(`/login {provider.name}`)} stores one.`
	end
	return nil
end

local function provider_preview(provider: ProviderInfo, width: number): { Styled }
	local lines: { Styled } = {}
	picker.add_field(lines, "Provider", provider.description or provider.name, width)
	if provider.base_url then
		picker.add_field(lines, "Server", provider.base_url, width, 1)
	end
	if provider.needs then
		picker.add_field(lines, "Needs", picker.span(provider.needs, "warning"), width)
	elseif not provider.ready then
		local key = `{provider.key_env or "a key"}, or /login {provider.name}`
		picker.add_field(lines, "Needs", picker.span(key, "warning"), width)
	else
		picker.add_field(lines, "Models", "Enter asks the server for them", width)
	end
	return lines
end

--- An item's value is the id of a model, or a provider.
local function pick(ctx: Context, title: string, items: { Item }, current: string?): any
	local chosen = ctx.ui.pick({
		title = title,
		items = items,
		selected = picker.mark_current(items, current),
		preview = function(item: Item, width: number): Lines?
			if type(item.value) == "table" then
				return provider_preview(item.value, width)
			end
			local is_known, model = pcall(ctx.llm.model, item.value)
			return if is_known then model_preview(model, width) else "Its provider is gone."
		end,
	})
	return chosen and chosen.value
end

local function add_models(ctx: Context, items: { Item }, provider: string, names: { string })
	for _, name in names do
		local id = `{provider}/{name}`
		local price = ctx.llm.model(id).price
		local detail = if price then `{dollars(price.input)} in, {dollars(price.output)} out` else nil
		items[#items + 1] = { label = id, detail = detail, value = id }
	end
end

--- Only the server in use is asked, so that the picker does not wait for those that are not running.
local function known_models(ctx: Context, provider: ProviderInfo, current: string, ask: Ask): { string }
	local own_name, current_name = string.match(current, "^([^/]+)/(.*)$")
	local is_in_use = own_name == provider.name
	local names: { string } = {}
	if not cure(provider) then
		if provider.catalogue then
			names = ctx.llm.catalogue(provider.catalogue)
		elseif is_in_use then
			local has_answered, listed = ask(provider.name)
			names = if has_answered then listed else {}
		end
		if provider.default_model and not table.find(names, provider.default_model) then
			table.insert(names, 1, provider.default_model)
		end
	end
	if is_in_use and current_name and not table.find(names, current_name) then
		table.insert(names, 1, current_name)
	end
	return names
end

local function all_items(ctx: Context, current: string, ask: Ask): { Item }
	local items: { Item } = {}
	local to_ask: { Item } = {}
	local to_set_up: { Item } = {}
	for _, provider in ctx.llm.providers() do
		local names = known_models(ctx, provider, current, ask)
		add_models(ctx, items, provider.name, names)
		local label = `{provider.name}/…`
		if cure(provider) then
			to_set_up[#to_set_up + 1] =
				{ label = label, detail = `needs {provider.needs or "a key"}`, value = provider }
		elseif #names == 0 then
			to_ask[#to_ask + 1] = { label = label, detail = "list its models", value = provider }
		end
	end
	table.move(to_ask, 1, #to_ask, #items + 1, items)
	table.move(to_set_up, 1, #to_set_up, #items + 1, items)
	return items
end

local function choose_from_server(ctx: Context, provider: ProviderInfo, ask: Ask): Choice
	local lacking = cure(provider)
	if lacking then
		return { message = lacking }
	end
	local has_answered, names = ask(provider.name)
	if not has_answered or #names == 0 then
		local why = if has_answered
			then "lists no models"
			else `did not list its models: {markdown.code(tostring(names))}`
		local by_name = markdown.code(`/model {provider.name}/NAME`)
		return { message = `{markdown.code(provider.name)} {why}. {by_name} switches all the same.` }
	end
	local items: { Item } = {}
	add_models(ctx, items, provider.name, names)
	return { model = pick(ctx, `Models of {provider.name}`, items, nil) }
end

function model_picker.choose(ctx: Context, agent: Agent, ask: Ask): Choice
	local value = pick(ctx, "Model", all_items(ctx, agent.model or "", ask), agent.model)
	if type(value) == "table" then
		return choose_from_server(ctx, value, ask)
	end
	return { model = value }
end

return model_picker
