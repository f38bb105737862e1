--!strict
-- Most sessions write no plugin, so the modules that do the work are loaded at their first use.

local SECTION = [[
You can extend yourself with Luau plugins: tools, guards, commands, prompt sections and modes. Write one when the user
asks for it, or when you lack a tool that you would use many times. Read plugin_inspect first, as the API cannot be
guessed, then plugin_attach it and go on in the same turn.]]

--- Attaching runs each plugin's tests again, which may outlast a listener's usual deadline.
local RESUME_TIMEOUT = 600000

local TEXT: Schema = { type = "string" }

local function schema(properties: { [string]: Schema }, required: { string }?): Schema
	return { type = "object", properties = properties, required = required, additionalProperties = false }
end

local function add_tools(ctx: Context)
	ctx.tools.register({
		name = "plugin_inspect",
		description = "With no topic: the live plugins, the topics, and how to write a plugin. "
			.. "With one: that part of the API with an example, or a plugin, tool, library or example by name.",
		parameters = schema({ topic = TEXT }),
		read_only = true,
		run = function(args: { topic: string? })
			return require("./inspect")(ctx, args.topic)
		end,
	})
	ctx.tools.register({
		name = "plugin_attach",
		description = "Check a Luau plugin and load it for this session, in place of an earlier one of that name. "
			.. "The user is asked about its rights, if any. Its tools work from your next step.",
		parameters = schema(
			{ name = TEXT, source = TEXT, test = { type = "string", description = "Luau tests that must pass first" } },
			{ "name", "source" }
		),
		run = function(args: { name: string, source: string, test: string? }, call: Call)
			return require("./actions").attach(ctx, call.agent, args)
		end,
	})
	ctx.tools.register({
		name = "plugin_detach",
		description = "Unload a plugin that this session attached, with all that it registered.",
		parameters = schema({ name = TEXT }, { "name" }),
		run = function(args: { name: string }, call: Call)
			return require("./actions").detach(ctx, call.agent, args.name)
		end,
	})
	ctx.tools.register({
		name = "plugin_keep",
		description = "Save an attached plugin for later sessions, if the user agrees.",
		parameters = schema(
			{ name = TEXT, scope = { type = "string", enum = { "project", "home" } } },
			{ "name", "scope" }
		),
		run = function(args: { name: string, scope: string }, call: Call)
			return require("./actions").keep(ctx, call.agent, args.name, args.scope)
		end,
	})
end

local function add_commands(ctx: Context)
	-- An attached guard that fails denies every tool call, plugin_detach too. A command is not a tool call.
	ctx.commands.register({
		name = "detach",
		description = "Unload a plugin that the agent attached",
		usage = "NAME",
		run = function(name: string, agent: Agent): string?
			return require("./actions").command(ctx, agent, name)
		end,
		complete = function(): { string }
			return require("./actions").names(ctx)
		end,
	})
	ctx.commands.register({
		name = "reattach",
		description = "Attach again the plugins that this session had when it ended",
		run = function(_: string, agent: Agent): string?
			return require("./attachments").reattach(ctx, agent)
		end,
	})
end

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
		add_tools(ctx)
		add_commands(ctx)
		ctx.on("session/start", function(event: { agent: Agent, resumed: boolean })
			if event.resumed then
				require("./attachments").offer(ctx, event.agent)
			end
		end, { timeout = RESUME_TIMEOUT })
		ctx.provide("attachments", {
			sync = function(agent: Agent): any
				return require("./attachments").sync(ctx, agent)
			end,
		})
	end,
}

return plugin
