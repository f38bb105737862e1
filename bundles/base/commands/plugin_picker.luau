--!strict
-- The picker of /plugins: first a plugin, then what to do with it.

local picker = require("../lib/picker")
local plugin_facts = require("./plugin_facts")

--- `action` is "show", "enable", "disable" or "reload".
export type Choice = { plugin: PluginInfo, action: string }

local STATE_STYLES: { [string]: string } =
	{ active = "success", pending = "warning", failed = "error", disabled = "muted" }

local plugin_picker = {}

local function listed(values: { string }, separator: string): string
	return if #values == 0 then "none" else table.concat(values, separator)
end

local function preview(info: PluginInfo, width: number): { Styled }
	local lines: { Styled } = {}
	picker.add_beside(lines, {}, info.description or info.name, width, 2)
	local state: StyledLine = {
		{ text = info.state, style = STATE_STYLES[info.state] },
		{ text = `, from {info.layer}{if info.required then " (required)" else ""}` },
	}
	picker.add_field(lines, "State", state, width, 1)
	local problems = plugin_facts.problems(info)
	if #problems > 0 then
		picker.add_field(lines, "Problem", picker.span(table.concat(problems, "\n"), "error"), width, 4)
	end
	picker.add_field(lines, "Rights", listed(plugin_facts.rights(info, true), "; "), width)
	picker.add_field(lines, "Effects", listed(info.effects, ", "), width, 3)
	return lines
end

local function actions(info: PluginInfo): { Item }
	local items: { Item } = { { label = "Show", detail = "print all about it", value = "show" } }
	if info.state == "disabled" then
		items[#items + 1] = { label = "Enable", detail = "until Wrench ends", value = "enable" }
		return items
	end
	local cost = if info.required then "it is required: no tool runs without it" else "until Wrench ends"
	items[#items + 1] = { label = "Reload", detail = "from its file", value = "reload" }
	items[#items + 1] = { label = "Disable", detail = cost, value = "disable" }
	return items
end

--- It starts at the first plugin that has a problem. Leaving the second picker goes back to the first.
function plugin_picker.choose(ctx: Context, plugins: { PluginInfo }): Choice?
	local items: { Item } = {}
	local selected: number? = nil
	for position, info in plugins do
		local detail = if info.state == "active" then info.layer else `{info.layer} · {info.state}`
		items[position] = { label = info.id, detail = detail, value = position }
		if not selected and #plugin_facts.problems(info) > 0 then
			selected = position
		end
	end

	while true do
		local chosen = ctx.ui.pick({
			title = "Plugins",
			items = items,
			selected = selected,
			preview = function(item: Item, width: number): Lines?
				return preview(plugins[item.value :: number], width)
			end,
		})
		if not chosen then
			return nil
		end
		selected = chosen.value
		local info = plugins[chosen.value :: number]
		local action = ctx.ui.pick({
			title = `The plugin {info.id}`,
			items = actions(info),
			preview = function(_: Item, width: number): Lines?
				return preview(info, width)
			end,
		})
		if action then
			return { plugin = info, action = action.value }
		end
	end
end

return plugin_picker
