--!strict
-- The dialogue of a login. The host asks for the key itself, so it never comes here.

local text = require("@wrench/text")
local words = require("../lib/words")

local keys = {}

--- Those that take a key.
function keys.providers(ctx: Context): { ProviderInfo }
	local providers: { ProviderInfo } = {}
	for _, provider in ctx.llm.providers() do
		if provider.key_env then
			table.insert(providers, provider)
		end
	end
	return providers
end

local function find(ctx: Context, name: string?): ProviderInfo?
	for _, provider in ctx.llm.providers() do
		if provider.name == name then
			return provider
		end
	end
	return nil
end

function keys.selected(ctx: Context, agent: Agent): ProviderInfo?
	return find(ctx, string.match(agent.model or "", "^[^/]+"))
end

function keys.is_ready(ctx: Context, agent: Agent): boolean
	local selected = keys.selected(ctx, agent)
	return selected ~= nil and selected.ready
end

--- The error does not quote the name, which may be a key that was pasted too soon.
local function named(ctx: Context, name: string): ProviderInfo
	local provider = find(ctx, name)
	if provider then
		return provider
	end
	local names = words.pluck(keys.providers(ctx), "name")
	local nearest = text.nearest(name, names)
	local hint = if nearest then `did you mean "{nearest}"?` else `choose one of {table.concat(names, ", ")}.`
	error(`not_found: there is no such provider; {hint} Give its name alone: the key is asked for next, unseen`, 0)
end

local function pick(ctx: Context): ProviderInfo?
	if not ctx.app.info().interactive then
		error("invalid: name the provider, as in: wrench login deepseek < keyfile", 0)
	end
	local names = words.pluck(keys.providers(ctx), "name")
	local answer = ctx.ui.ask("Whose key is it? Type a number or a name; Enter alone cancels", names)
	return if answer then named(ctx, string.lower(answer)) else nil
end

--- Says how to use the provider. A session that has no other model to go on with turns to it.
local function advise(ctx: Context, agent: Agent, provider: ProviderInfo, is_subcommand: boolean?)
	if not is_subcommand and not keys.is_ready(ctx, agent) and provider.default_model then
		agent.set_model(`{provider.name}/{provider.default_model}`)
	end
	local selected = keys.selected(ctx, agent)
	if selected and selected.name == provider.name then
		ctx.ui.print(`The model is {agent.model}.`)
		return
	end
	local switch = if is_subcommand then "wrench --model" else "/model"
	ctx.ui.print(`To use it: {switch} {provider.name}/{provider.default_model or "NAME"}`)
end

local function report_stored(ctx: Context, provider: ProviderInfo, login: Login)
	ctx.ui.print(`The key for {provider.name} is stored in {login.path}.`)
	if login.detail then
		ctx.ui.notify(`the key is known there, but {login.detail}`, "warning")
	end
	if login.shadowed then
		ctx.ui.notify(`{provider.key_env} is set to another key, and is used instead; unset it and restart`, "warning")
	end
end

local function problem(provider: ProviderInfo, login: Login): string
	if login.status == "refused" then
		return `the key was refused, and is not stored: {login.detail}`
	end
	local cause = if login.status == "unreachable" then "the server is not available" else "the answer is unclear"
	return `the key could not be checked, as {cause}: {login.detail}\n`
		.. `  it is not stored; try again, or add {provider.key_env} = "..." to {login.path}`
end

--- Returns whether a key was stored. With an empty name, the user picks the provider.
function keys.login(ctx: Context, agent: Agent, name: string, is_subcommand: boolean?): boolean
	local provider = if name == "" then pick(ctx) else named(ctx, name)
	while provider do
		local login = ctx.llm.login(provider.name)
		if login.status == "stored" then
			report_stored(ctx, provider, login)
			advise(ctx, agent, provider, is_subcommand)
			return true
		elseif login.status == "cancelled" then
			break
		end
		ctx.ui.notify(problem(provider, login), "error")
		if login.status ~= "refused" or not ctx.app.info().interactive then
			return false
		end
	end
	ctx.ui.notify("No key was given, so nothing is stored.")
	return false
end

return keys
