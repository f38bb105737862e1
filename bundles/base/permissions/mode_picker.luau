--!strict
-- The picker of /permissions, with what each mode allows and the rules in force.

local picker = require("../lib/picker")

export type Rule = { kind: string, source: string, origin: string }

type Mode = { name: PermissionMode, summary: string, writes: string, commands: string, network: string }

local MAX_RULES = 4
local RULE_STYLES: { [string]: string } = { allow = "success", ask = "warning", deny = "error" }

local MODES: { Mode } = {
	{
		name = "read-only",
		summary = "Nothing can be changed",
		writes = "Reads all but secrets, and writes nothing",
		commands = "Confined",
		network = "None for commands",
	},
	{
		name = "workspace",
		summary = "Only the workspace can be changed",
		writes = "Reads all but secrets; writing outside the workspace asks",
		commands = "Confined; leaving the sandbox asks",
		network = "Each new host asks",
	},
	{
		name = "full",
		summary = "No sandbox",
		writes = "Reads and writes everywhere, secrets too",
		commands = "Unconfined; only rules and guards ask",
		network = "All",
	},
}

local mode_picker = {}

local function preview(mode: Mode, rules: { Rule }, width: number): { Styled }
	local lines: { Styled } = {}
	local style = if mode.name == "full" then "warning" else nil
	picker.add_field(lines, "Files", picker.span(mode.writes, style), width, 3)
	picker.add_field(lines, "Commands", picker.span(mode.commands, style), width)
	picker.add_field(lines, "Network", picker.span(mode.network, style), width)
	if #rules == 0 then
		picker.add_field(lines, "Rules", "None", width)
	end
	for index = 1, math.min(#rules, MAX_RULES) do
		local rule = rules[index]
		local line: StyledLine = { { text = rule.kind, style = RULE_STYLES[rule.kind] }, { text = ` {rule.source}` } }
		picker.add_field(lines, if index == 1 then "Rules" else "", line, width, 1)
	end
	if #rules > MAX_RULES then
		picker.add_field(lines, "", picker.span(`{#rules - MAX_RULES} more in /permissions list`, "muted"), width)
	end
	return lines
end

function mode_picker.choose(ctx: Context, agent: Agent, rules: { Rule }): PermissionMode?
	local items: { Item } = {}
	local modes: { [string]: Mode } = {}
	for index, mode in MODES do
		items[index] = { label = mode.name, detail = mode.summary, value = mode.name }
		modes[mode.name] = mode
	end
	local is_held = agent.permissions ~= agent.granted
	local chosen = ctx.ui.pick({
		title = if is_held then `Permissions ({agent.mode} mode keeps them {agent.permissions})` else "Permissions",
		items = items,
		selected = picker.mark_current(items, agent.granted),
		preview = function(item: Item, width: number): Lines?
			return preview(modes[item.value :: string], rules, width)
		end,
	})
	return chosen and chosen.value
end

return mode_picker
