--!strict

local mode_picker = require("./mode_picker")
local text = require("@wrench/text")

local NONE = "none"

local function names(ctx: Context): { string }
	local all: { string } = {}
	for index, preset in ctx.agents.presets() do
		all[index] = preset.name
	end
	table.insert(all, NONE)
	return all
end

local function describe(agent: Agent): string
	local mode = agent.mode
	return `{if mode then `The mode is {mode}` else "No mode is set"}; permissions are {agent.permissions}.`
end

local function overview(ctx: Context, agent: Agent): string
	local lines = { describe(agent) }
	for _, preset in ctx.agents.presets() do
		local mark = if preset.name == agent.mode then "*" else " "
		table.insert(lines, `{mark} {preset.name}  {text.trim(preset.description)}`)
	end
	if #lines == 1 and not agent.mode then
		table.insert(lines, 'There are no modes yet. Ask for one: "build a read-only security-audit mode".')
	else
		table.insert(lines, `/mode NAME enters one, and /mode {NONE} leaves it.`)
	end
	return table.concat(lines, "\n")
end

local function switch(ctx: Context, agent: Agent, mode: string?)
	agent.set_mode(mode)
	ctx.ui.print(describe(agent), "text")
end

local function run(ctx: Context, name: string, agent: Agent)
	local can_pick = ctx.app.info().pickers and #ctx.agents.presets() > 0
	if name == "" and can_pick then
		local choice = mode_picker.choose(ctx, agent)
		if choice and choice.mode ~= agent.mode then
			switch(ctx, agent, choice.mode)
		end
	elseif name == "" or name == "list" and not table.find(names(ctx), name) then
		ctx.ui.print(overview(ctx, agent), "text")
	else
		switch(ctx, agent, if name == NONE then nil else name)
	end
end

local plugin: Plugin = {
	name = "command-mode",
	description = "/mode, to list, enter and leave modes.",
	inject = { "agents", "app", "commands", "ui" },
	-- The user typed the command, so `approve` spares them a question on leaving a mode that restricts.
	permissions = { steer = true, approve = true },
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "mode",
			description = "List the modes, enter one, or leave it",
			usage = `[NAME | {NONE} | list]`,
			during_turn = { "list" },
			run = function(name: string, agent: Agent): string?
				run(ctx, name, agent)
				return nil
			end,
			complete = function(typed: string): { string }
				local fitting: { string } = {}
				for _, name in names(ctx) do
					if string.sub(name, 1, #typed) == typed then
						table.insert(fitting, name)
					end
				end
				return fitting
			end,
		})
	end,
}

return plugin
