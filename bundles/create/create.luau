--!strict

local attach = require("./attach")
local attachments = require("./attachments")

local SECTION = [[
You can extend yourself with Luau plugins: tools, guards, commands, prompt sections and modes. Write one when the user
asks for it, or when you lack a tool that you would use many times. Read plugin_inspect first, as the API cannot be
guessed, then plugin_attach it and go on in the same turn.]]

local plugin: Plugin = {
	name = "create",
	description = "Create mode: the agent inspects, attaches, detaches and keeps plugins.",
	inject = { "agents", "commands", "plugins", "prompt", "session", "tools", "ui" },
	permissions = { steer = true },
	apply = function(ctx: Context)
		ctx.prompt.section({
			name = "create",
			order = -50,
			text = function(agent: Agent): string?
				return if agent.ctx.tools.has("plugin_attach") then SECTION else nil
			end,
		})
		ctx.tools.register({
			name = "plugin_inspect",
			description = "With no topic: the live plugins, the topics, and how to write a plugin. "
				.. "With one: that part of the API with an example, or a plugin, tool, library or example by name.",
			parameters = { type = "object", properties = { topic = { type = "string" } }, additionalProperties = false },
			read_only = true,
			run = function(args: { topic: string? })
				-- Loaded here, since most sessions never ask.
				return require("./inspect")(ctx, args.topic)
			end,
		})
		attach(ctx)
		attachments.register(ctx)
	end,
}

return plugin
