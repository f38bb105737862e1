--!strict
-- /plugins.

local markdown = require("../lib/markdown")
local picker = require("../lib/picker")
local plugin_facts = require("./plugin_facts")
local plugin_picker = require("./plugin_picker")
local text = require("@wrench/text")
local trace = require("./trace")
local words = require("../lib/words")

local ACTIONS = { "enable", "disable", "reload" }
local MAX_EFFECTS = 3

local function is_action(word: string): boolean
	return table.find(ACTIONS, word) ~= nil
end

local function cost(info: PluginInfo): string
	return string.format("%4d KB %6.1f ms", math.ceil(info.memory / 1000), info.cpu)
end

local function padded(word: string, width: number): string
	return word .. string.rep(" ", width - text.width(word))
end

local function branch(info: PluginInfo, width: number, last: boolean): string
	local head = `{if last then "└─" else "├─"} {padded(info.id, width)}  {padded(info.state, 8)}`
	local lines = {
		if info.state == "active"
			then `{head} {cost(info)}  {table.concat(plugin_facts.rights(info, false), " ")}`
			else head,
	}
	if #info.effects > 0 then
		local more = if #info.effects > MAX_EFFECTS then ` and {#info.effects - MAX_EFFECTS} more` else ""
		table.insert(lines, table.concat(info.effects, ", ", 1, math.min(#info.effects, MAX_EFFECTS)) .. more)
	end
	for _, problem in plugin_facts.problems(info) do
		for _, line in text.lines(problem) do
			table.insert(lines, line)
		end
	end
	return table.concat(lines, if last then "\n     " else "\n│    ")
end

local function tree(plugins: { PluginInfo }): string
	local layers: { string } = {}
	local members: { [string]: { PluginInfo } } = {}
	local width = 0
	for _, info in plugins do
		if not members[info.layer] then
			members[info.layer] = {}
			table.insert(layers, info.layer)
		end
		table.insert(members[info.layer], info)
		width = math.max(width, text.width(info.id))
	end

	local lines: { string } = {}
	for _, layer in layers do
		table.insert(lines, layer)
		for index, info in members[layer] do
			table.insert(lines, branch(info, width, index == #members[layer]))
		end
	end
	return markdown.block(table.concat(lines, "\n"))
end

local function state(info: PluginInfo): string
	local found = plugin_facts.problems(info)
	local sentence = `{markdown.code(info.id)} is {info.state}.`
	return if #found == 0 then sentence else `{sentence}\n\n{markdown.block(table.concat(found, "\n"))}`
end

local function detail(info: PluginInfo): string
	local lines: { string } = {}
	local function field(name: string, values: { string })
		table.insert(lines, padded(name, 10) .. (if #values == 0 then "none" else table.concat(values, "\n          ")))
	end
	field("about", { info.description or info.name })
	field("layer", { if info.required then `{info.layer} (required)` else info.layer })
	field("path", { info.path })
	field("injects", info.inject)
	field("rights", plugin_facts.rights(info, true))
	field("effects", info.effects)
	field("uses", { text.trim(cost(info)) })
	return `{state(info)}\n\n{markdown.block(table.concat(lines, "\n"))}`
end

local function act(ctx: Context, action: string, before: PluginInfo): string?
	local change: (string) -> PluginInfo = (ctx.plugins :: any)[action]
	local after = change(before.id)
	-- The host itself tells of every change.
	return if action == "reload" or after.state ~= before.state then nil else state(after)
end

local function choose(ctx: Context, plugins: { PluginInfo }): string?
	local choice = plugin_picker.choose(ctx, plugins)
	if not choice then
		return nil
	end
	return if choice.action == "show" then detail(choice.plugin) else act(ctx, choice.action, choice.plugin)
end

local function run(ctx: Context, line: string): string?
	local plugins = ctx.plugins.list()
	local function named(id: string): PluginInfo
		return words.pick(plugins, "id", id, "plugin", "/plugins lists them")
	end

	local first, id = words.split(line)
	if first == "" then
		return if picker.is_available(ctx) then choose(ctx, plugins) else tree(plugins)
	elseif first == "list" and id == "" and not table.find(words.pluck(plugins, "id"), first) then
		return tree(plugins)
	elseif not is_action(first) and id == "" then
		return detail(named(first))
	elseif not is_action(first) or id == "" then
		error("invalid: use /plugins, /plugins ID, or /plugins enable|disable|reload ID", 0)
	end
	return act(ctx, first, named(id))
end

local function complete(ctx: Context, line: string): { string }
	local finished = words.finished(line)
	local ids: { string } = words.pluck(ctx.plugins.list(), "id")
	if #finished == 0 then
		for _, action in ACTIONS do
			ids[#ids + 1] = action
		end
		table.insert(ids, "list")
		return ids
	elseif #finished == 1 and is_action(finished[1]) then
		return ids
	end
	return {}
end

local plugin: Plugin = {
	name = "command-plugins",
	description = "/plugins and /trace.",
	inject = { "app", "commands", "plugins", "ui" },
	permissions = { observe = true, approve = true },
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "plugins",
			description = "Show the plugins, or enable, disable or reload one",
			usage = "[list | [enable|disable|reload] ID]",
			during_turn = { "list" },
			run = function(line: string): string?
				return run(ctx, line)
			end,
			complete = function(line: string): { string }
				return complete(ctx, line)
			end,
		})
		trace.register(ctx)
	end,
}

return plugin
