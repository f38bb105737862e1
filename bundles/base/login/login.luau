--!strict
-- `wrench login` and /login, and the offer of it when a message is typed with no key.

local keys = require("./keys")
local text = require("@wrench/text")
local words = require("../lib/words")

local DESCRIPTION = "Check a provider's key, and store it"
--- After `!command`, which needs no model.
local INPUT_ORDER = 900
local INPUT_TIMEOUT = 600000
--- No word of a prompt that starts with "login" and a provider's name is likely to be this long.
local SHORTEST_KEY = 20

--- `wrench login page is broken` is a prompt. A misspelt provider is not, nor a key, which must not reach a model.
local function accepts(ctx: Context, args: { string }): boolean
	local last = args[#args]
	if not last then
		return true
	end
	local names = words.pluck(ctx.llm.providers(), "name")
	local is_provider = table.find(names, args[1]) ~= nil
	local is_key = #last >= SHORTEST_KEY and string.match(last, "^[%w_-]+$") ~= nil and string.find(last, "%d") ~= nil
	if #args == 1 then
		return is_provider or is_key or #last > 5 and text.nearest(last, names) ~= nil
	end
	return #args == 2 and is_provider and is_key
end

local function apply(ctx: Context)
	ctx.commands.register({
		name = "login",
		description = DESCRIPTION,
		usage = "[PROVIDER]",
		history = false,
		run = function(line: string, agent: Agent): string?
			if not ctx.app.info().terminal then
				error("invalid: a key can be typed only in a terminal; run `wrench login` in one, and go on here", 0)
			end
			keys.login(ctx, agent, line)
			return nil
		end,
		complete = function(): { string }
			return words.pluck(keys.providers(ctx), "name")
		end,
	})

	ctx.app.subcommand({
		name = "login",
		description = DESCRIPTION,
		usage = "[PROVIDER] [< KEYFILE]",
		accepts = function(args: { string }): boolean
			return accepts(ctx, args)
		end,
		run = function(args: { string }, agent: Agent): number
			return if keys.login(ctx, agent, table.concat(args, " "), true) then 0 else 1
		end,
	})

	ctx.on("agent/input", function(input: AgentInput & { handled: boolean? }): any
		if input.handled or input.agent.parent or not ctx.app.info().terminal or keys.is_ready(ctx, input.agent) then
			return nil
		end
		local selected = keys.selected(ctx, input.agent)
		local has_base_url = table.find(words.pluck(ctx.llm.providers(), "plugin"), "environment") ~= nil
		-- What is missing is an address or a model's name, and the turn says so.
		if selected and selected.needs or not selected and has_base_url then
			return nil
		end
		ctx.ui.notify("Wrench needs a key first. Your message is sent as soon as it has one.")
		local ok, result = pcall(keys.login, ctx, input.agent, if selected then selected.name else "", nil)
		if not ok then
			ctx.ui.notify(tostring(result), "error")
		end
		if not keys.is_ready(ctx, input.agent) and not input.source then
			ctx.ui.notify("The message is not sent. ↑ brings it back.")
		end
		return nil
	end, { order = INPUT_ORDER, timeout = INPUT_TIMEOUT })
end

local plugin: Plugin = {
	name = "login",
	description = "wrench login and /login, which store a provider's key.",
	inject = { "app", "commands", "llm", "ui" },
	permissions = { steer = true },
	apply = apply,
}

return plugin
