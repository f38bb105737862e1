--!strict
-- Offers skills: to the model as a tool, to the user as /skills, and to modes as the `skills` service.

type Skill = { name: string, description: string, path: string, body: string }
type Choice = { only: { string }?, preload: { string }? }
type Library = { set: (skills: { Skill }) -> () }

local library = {}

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

function library.open(ctx: Context): Library
	local all: { Skill } = {}
	--- The id of the agent that each choice is for.
	local choices: { [Choice]: string } = {}
	local offer: { Undo } = {}

	--- Like a tool mask, `only` also binds subagents.
	local function visible(agent: Agent?): { Skill }
		if not agent then
			return all
		end
		local kept: { Skill } = {}
		for _, skill in visible(agent.parent) do
			local allowed = true
			for choice, id in choices do
				if choice.only and id == agent.id and not table.find(choice.only, skill.name) then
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
		return require("../lib/words").pick(visible(agent), "name", name, "skill", "/skills lists them")
	end

	local function section(agent: Agent): string?
		local wanted: { [string]: boolean } = {}
		for choice, id in choices do
			for _, name in if id == agent.id and choice.preload then choice.preload else {} :: { string } do
				wanted[name] = true
			end
		end
		local offered: { Skill }, preloaded: { Skill } = {}, {}
		for _, skill in visible(agent) do
			table.insert(if wanted[skill.name] then preloaded else offered, skill)
		end
		return require("./skills").section(if ctx.tools.has("skill") then offered else {}, preloaded)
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
			return require("./skills").in_full(find(call.agent, args.name)), { summary = "loaded" }
		end,
	}

	ctx.commands.register({
		name = "skills",
		description = "List the skills, or load one for the next message",
		usage = "[NAME]",
		run = function(name: string, agent: Agent): string?
			local skills = require("./skills")
			if name == "" then
				return skills.table(visible(agent), ctx.paths.workspace)
			end
			agent.send(skills.in_full(find(agent, name)), { deliver = "context" })
			return "The skill goes to the model with your next message."
		end,
		complete = function(_: string, agent: Agent): { string }
			return require("../lib/words").pluck(visible(agent), "name")
		end,
	})

	ctx.provide("skills", function(consumer: Consumer)
		return {
			list = visible,
			use = function(agent: Agent, choice: Choice): Undo
				check(choice)
				return consumer.effect(function()
					choices[choice] = agent.id
					return function()
						choices[choice] = nil
					end
				end)
			end,
		}
	end)

	return {
		set = function(skills: { Skill })
			all = skills
			if #all > 0 and #offer == 0 then
				offer = { ctx.prompt.section({ name = "skills", order = 60, text = section }) }
				table.insert(offer, ctx.tools.register(tool))
			elseif #all == 0 then
				for _, undo in offer do
					undo()
				end
				offer = {}
			end
		end,
	}
end

return library
