--!strict
-- What the user and the project have written down for the agent: instructions, skills and prompt templates.

local discovery = require("./discovery")
local instructions_section = require("./instructions")
local skill_registry = require("./skill_registry")
local skills = require("./skills")
local templates = require("./templates")

local plugin: Plugin = {
	name = "knowledge",
	description = "AGENTS.md, skills and prompt templates.",
	inject = { "commands", "fs", "prompt", "tools", "ui" },
	permissions = { read = "session", steer = true },
	apply = function(ctx: Context)
		local registry = skill_registry.open(ctx)
		local stop_watching: Undo? = nil
		local unload: Undo? = nil
		local warned: { [string]: boolean } = {}

		local function load()
			if stop_watching then
				stop_watching()
			end
			if unload then
				unload()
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

			local found = discovery.find(ctx, warn)
			-- Before the files are read, so that a save in between is not missed.
			stop_watching = ctx.fs.watch(found.watched, load)

			local scope: Context, end_scope: Undo = ctx.scope()
			unload = end_scope
			if #found.instructions > 0 then
				local text = instructions_section(ctx, found.instructions, warn)
				scope.prompt.section({ name = "instructions", order = 50, text = text })
			end
			templates.register(scope, found.templates, warn)
			registry.set(skills.read_all(ctx, found.skills, warn))
		end

		templates.register_shipped(ctx)
		ctx.on("session/start", function()
			if not stop_watching then
				load()
			end
		end)
	end,
}

return plugin
