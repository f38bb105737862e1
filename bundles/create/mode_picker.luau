--!strict
-- The picker of /mode, with what each mode allows.

local styled = require("@wrench/styled")
local text = require("@wrench/text")

--- Without a `mode`, the user chose to be in none.
export type Choice = { mode: string? }

local NAME_COLUMNS = 13
local RANKS: { [string]: number } = { ["read-only"] = 1, workspace = 2, full = 3 }
local MEANINGS: { [string]: string } = {
	["read-only"] = "nothing can be changed",
	workspace = "only the workspace can be changed",
	full = "there is no sandbox",
}

local mode_picker = {}

local function add_field(lines: { Styled }, name: string, value: string, width: number)
	for index, row in styled.wrap(value, math.max(width - NAME_COLUMNS, 1)) do
		local lead = if index == 1 then name else ""
		table.insert(row, 1, { text = lead .. string.rep(" ", NAME_COLUMNS - #lead), style = "muted" })
		table.insert(lines, row)
	end
end

local function tools_of(mask: Mask): string
	local allowed = if mask.allow then `only {table.concat(mask.allow, ", ")}` else "all"
	if mask.allow and #mask.allow == 0 then
		return "none"
	end
	return if mask.deny and #mask.deny > 0 then `{allowed}, but not {table.concat(mask.deny, ", ")}` else allowed
end

local function preview(agent: Agent, mode: PresetInfo?, width: number): { Styled }
	local lines: { Styled } = {}
	local limit: string = mode and mode.permissions or "full"
	local permissions: string = if RANKS[limit] < RANKS[agent.granted] then limit else agent.granted
	add_field(lines, "Permissions", `{permissions}: {MEANINGS[permissions]}`, width)
	add_field(lines, "Tools", tools_of(mode and mode.tools or {}), width)
	if mode and mode.model then
		add_field(lines, "Model", mode.model, width)
	end
	if mode then
		add_field(lines, "Plugin", mode.plugin, width)
	end
	return lines
end

function mode_picker.choose(ctx: Context, agent: Agent): Choice?
	local modes: { [string]: PresetInfo } = {}
	local items: { Item } = { { label = "none", detail = "No mode" } }
	local selected = 1
	for _, mode in ctx.agents.presets() do
		modes[mode.name] = mode
		items[#items + 1] = { label = mode.name, detail = text.trim(mode.description), value = mode.name }
		if mode.name == agent.mode then
			selected = #items
		end
	end
	if items[selected].value == agent.mode then
		items[selected].label ..= " ✓"
	end

	local chosen = ctx.ui.pick({
		title = "Mode",
		items = items,
		selected = selected,
		preview = function(item: Item, width: number): Lines?
			return preview(agent, if item.value then modes[item.value :: string] else nil, width)
		end,
	})
	return if chosen then { mode = chosen.value } else nil
end

return mode_picker
