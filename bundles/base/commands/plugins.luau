--!strict
-- /plugins.

local markdown = require("../lib/markdown")
local text = require("@wrench/text")
local trace = require("./trace")
local words = require("../lib/words")

local ACTIONS = { "enable", "disable", "reload" }
local MAX_EFFECTS = 3

local function is_action(word: string): boolean
	return table.find(ACTIONS, word) ~= nil
end

--- Each right that is held, with what it covers if `detailed`.
local function rights(info: PluginInfo, detailed: boolean): { string }
	local held: { string } = {}
	for right, value in info.permissions :: { [string]: any } do
		local scope = if type(value) == "table" then table.concat(value, ", ") else value
		if scope and scope ~= "" then
			table.insert(held, if detailed and scope ~= true then `{right}: {scope}` else right)
		end
	end
	table.sort(held)
	return held
end

local function problems(info: PluginInfo): { string }
	local found: { string } = {}
	if info.waiting and #info.waiting > 0 then
		table.insert(found, `waits for {table.concat(info.waiting, ", ")}`)
	end
	if info.error then
		table.insert(found, info.error)
	end
	if info.reload_error then
		table.insert(found, `the last save is not in use: {info.reload_error}`)
	end
	return found
end

local function cost(info: PluginInfo): string
	return string.format("%4d KB %6.1f ms", math.ceil(info.memory / 1000), info.cpu)
end

local function padded(word: string, width: number): string
	return word .. string.rep(" ", width - text.width(word))
end

local function branch(info: PluginInfo, width: number, last: boolean): string
	local head = `{if last then "└─" else "├─"} {padded(info.id, width)}  {padded(info.state, 8)}`
	local lines =
		{ if info.state == "active" then `{head} {cost(info)}  {table.concat(rights(info, false), " ")}` else head }
	if #info.effects > 0 then
		local more = if #info.effects > MAX_EFFECTS then ` and {#info.effects - MAX_EFFECTS} more` else ""
		table.insert(lines, table.concat(info.effects, ", ", 1, math.min(#info.effects, MAX_EFFECTS)) .. more)
	end
	for _, problem in problems(info) do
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
	local found = problems(info)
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
	field("rights", rights(info, true))
	field("effects", info.effects)
	field("uses", { text.trim(cost(info)) })
	return `{state(info)}\n\n{markdown.block(table.concat(lines, "\n"))}`
end

local function run(ctx: Context, line: string): string?
	local plugins = ctx.plugins.list()
	local function named(id: string): PluginInfo
		return words.pick(plugins, "id", id, "plugin", "/plugins lists them")
	end

	local first, id = words.split(line)
	if first == "" then
		return tree(plugins)
	elseif not is_action(first) and id == "" then
		return detail(named(first))
	elseif not is_action(first) or id == "" then
		error("invalid: use /plugins, /plugins ID, or /plugins enable|disable|reload ID", 0)
	end
	local act: (string) -> PluginInfo = (ctx.plugins :: any)[first]
	local before = named(id)
	local after = act(before.id)
	-- The host itself tells of every change.
	return if first == "reload" or after.state ~= before.state then nil else state(after)
end

local function complete(ctx: Context, line: string): { string }
	local finished = words.finished(line)
	local ids: { string } = words.pluck(ctx.plugins.list(), "id")
	if #finished == 0 then
		for _, action in ACTIONS do
			ids[#ids + 1] = action
		end
		return ids
	elseif #finished == 1 and is_action(finished[1]) then
		return ids
	end
	return {}
end

local plugin: Plugin = {
	name = "command-plugins",
	description = "/plugins and /trace.",
	inject = { "commands", "plugins", "ui" },
	permissions = { observe = true, approve = true },
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "plugins",
			description = "Show the plugins, or enable, disable or reload one",
			usage = "[enable|disable|reload] [ID]",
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
