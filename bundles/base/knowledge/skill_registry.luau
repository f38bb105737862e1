--!strict
-- Offers skills: to the model as a tool, to the user as /skills, and to modes as the `skills` service.

local skills = require("./skills")
local words = require("../lib/words")

type Skill = skills.Skill
type Choice = { only: { string }?, preload: { string }? }
type Registry = { set: (found: { Skill }) -> () }

local skill_registry = {}

local function check(choice: any)
	local function refuse()
		error('invalid: write  ctx.skills.use(agent, { only = { "name" }, preload = { "name" } })', 0)
	end
	if type(choice) ~= "table" then
		refuse()
	end
	for key, names in choice do
		if key ~= "only" and key ~= "preload" or type(names) ~= "table" then
			refuse()
		end
	end
end

local function choices_of(agent: Agent): { [Choice]: boolean }
	local state = agent.state
	state.choices = state.choices or {}
	return state.choices
end

function skill_registry.open(ctx: Context): Registry
	local all: { Skill } = {}
	local withdraw: Undo? = nil

	--- Like a tool mask, `only` also binds subagents.
	local function visible(agent: Agent?): { Skill }
		if not agent then
			return all
		end
		local kept: { Skill } = {}
		for _, skill in visible(agent.parent) do
			local allowed = true
			for choice in choices_of(agent) do
				if choice.only and not table.find(choice.only, skill.name) then
					allowed = false
				end
			end
			if allowed then
				table.insert(kept, skill)
			end
		end
		return kept
	end

	local function find(agent: Agent, name: string): Skill
		return words.pick(visible(agent), "name", name, "skill", "/skills lists them")
	end

	local function section(agent: Agent): string?
		local wanted: { [string]: boolean } = {}
		for choice in choices_of(agent) do
			for _, name in choice.preload or {} :: { string } do
				wanted[name] = true
			end
		end
		local offered: { Skill } = {}
		local preloaded: { Skill } = {}
		for _, skill in visible(agent) do
			table.insert(if wanted[skill.name] then preloaded else offered, skill)
		end
		return skills.section(if ctx.tools.has("skill") then offered else {}, preloaded)
	end

	local tool: Tool = {
		name = "skill",
		description = "Load a skill's instructions. Paths in them are relative to its folder.",
		parameters = {
			type = "object",
			properties = { name = { type = "string" } },
			required = { "name" },
			additionalProperties = false,
		},
		read_only = true,
		run = function(args: { name: string }, call: Call)
			return skills.in_full(find(call.agent, args.name)), { summary = "loaded" }
		end,
	}

	ctx.commands.register({
		name = "skills",
		description = "List the skills, or load one for the next message",
		usage = "[NAME]",
		during_turn = { "" },
		run = function(name: string, agent: Agent): string?
			if name == "" then
				return skills.table(visible(agent), ctx.paths.workspace)
			end
			agent.send(skills.in_full(find(agent, name)), { deliver = "context" })
			return "The skill goes to the model with your next message."
		end,
		complete = function(_: string, agent: Agent): { string }
			return words.pluck(visible(agent), "name")
		end,
	})

	ctx.provide("skills", function(consumer: Consumer)
		return {
			list = visible,
			use = function(agent: Agent, choice: Choice): Undo
				check(choice)
				local choices = choices_of(agent)
				return consumer.effect(function()
					choices[choice] = true
					return function()
						choices[choice] = nil
					end
				end)
			end,
		}
	end)

	return {
		set = function(found: { Skill })
			all = found
			if #all > 0 and not withdraw then
				local scope: Context, end_scope: Undo = ctx.scope()
				withdraw = end_scope
				scope.prompt.section({ name = "skills", order = 60, text = section })
				scope.tools.register(tool)
			elseif #all == 0 and withdraw then
				withdraw()
				withdraw = nil
			end
		end,
	}
end

return skill_registry
