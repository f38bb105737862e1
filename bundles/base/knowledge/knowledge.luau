--!strict
-- What the user and the project have written down for the agent: instructions, skills and prompt templates.

local library = require("./library")
local places = require("./places")

local plugin: Plugin = {
	name = "knowledge",
	description = "AGENTS.md, skills and prompt templates.",
	inject = { "commands", "fs", "prompt", "tools", "ui" },
	permissions = { read = "session", steer = true },
	apply = function(ctx: Context)
		local skills = library.open(ctx)
		local made: { Undo } = {}
		local warned: { [string]: boolean } = {}

		local function load()
			for _, undo in made do
				undo()
			end
			-- A problem is told once, not again with each save of another file.
			local known = warned
			warned = {}
			local function warn(problem: string)
				if not known[problem] and not warned[problem] then
					ctx.ui.notify(problem, "warning")
				end
				warned[problem] = true
			end

			local found = places.survey(ctx, warn)
			-- Before the files are read, so that a save in between is not missed.
			made = { ctx.fs.watch(found.watched, load) }
			if #found.instructions > 0 then
				local text = require("./instructions")(ctx, found.instructions, warn)
				table.insert(made, ctx.prompt.section({ name = "instructions", order = 50, text = text }))
			end
			for _, file in found.templates do
				made[#made + 1] = require("./templates").register(ctx, file, warn)
			end
			skills.set(if #found.skills > 0 then require("./skills").read_all(ctx, found.skills, warn) else {})
		end

		ctx.on("session/start", function()
			if #made == 0 then
				load()
			end
		end)
	end,
}

return plugin
