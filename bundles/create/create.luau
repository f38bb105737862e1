--!strict
-- The tools with which the agent inspects, attaches, detaches and keeps plugins. The host checks, tests, asks and
-- rolls back; this file words the outcome for the model.

local attachments = require("./attachments")
local excerpt = require("./excerpt")
local failed_guards = require("./failed_guards")
local inspect = require("./inspect")

type Attachment = attachments.Attachment

local SECTION = [[
You can extend yourself with Luau plugins: tools, guards, commands, keys, panels, prompt sections and modes. Write one when the user
asks for it, or when you lack a tool that you would use many times. Read plugin_inspect first, as the API cannot be
guessed, then plugin_attach it and go on in the same turn.]]

--- Attaching runs each plugin's tests again, which may outlast a listener's usual deadline.
local RESUME_TIMEOUT = 600000

local TEXT: Schema = { type = "string" }

local EFFECT_DESCRIPTIONS: { [string]: string } = {
	tool = "the tool %s, which you can call from your next step",
	command = "the command /%s, for the user to type",
	preset = "a mode, which the user enters with /mode %s",
	section = "the prompt section %s, from your next step",
	service = "the service %s, for other plugins to inject",
	provider = "the provider %s, which the user picks with /model",
	on = "a listener on %s",
	status = "the status line part %s",
	panel = "the panel %s, which shows whenever it draws a line",
	key = "the key %s, for the user to press",
	bind = "other keys for %s",
	complete = "completions for words that start with %s",
	card = "a card for the calls of %s",
	page = "the page %s, in the web interface",
	subcommand = "the subcommand %s, which can be run only after plugin_keep",
}

local function describe_effects(info: PluginInfo): string
	local lines: { string } = {}
	for _, effect in info.effects do
		local kind, name = string.match(effect, "^(%a+):(.+)$")
		local wording = kind and EFFECT_DESCRIPTIONS[kind]
		table.insert(lines, `- {if wording then string.format(wording :: any, name) else effect}`)
	end
	if #lines == 0 then
		return "It registered nothing: register tools and listeners inside `apply`, through `ctx`."
	end
	return `It adds:\n{table.concat(lines, "\n")}`
end

local function attached_names(ctx: Context): { string }
	local names: { string } = {}
	for index, attachment in ctx.plugins.attached() do
		names[index] = attachment.name
	end
	return names
end

local function is_attached(ctx: Context, name: string): boolean
	return table.find(attached_names(ctx), name) ~= nil
end

local function hint_for(message: string, args: Attachment): string?
	if string.match(args.source, "^%s*```") then
		return "Send the source without a Markdown fence."
	elseif string.match(message, "^denied: ") and not string.find(message, ".luau:", 1, true) then
		return "Its rights were refused. Ask for fewer, or go on without it; do not send it again as it is."
	elseif string.match(message, "^exists: ") or string.match(message, "^limit: ") then
		return nil
	elseif string.find(message, "which nothing provides", 1, true) then
		return "Attach the plugin that provides it first, or mend the name in `inject`. plugin_inspect lists the services."
	elseif string.find(message, "Read-only file system", 1, true) then
		return 'A program writes only where its plugin may, as with write = { "{workspace}" }, '
			.. "and nowhere from a `read_only` tool."
	elseif string.find(message, "a guard failed", 1, true) then
		return 'A guard returns nil, or a table such as { kind = "deny", reason = "why" }. It hears every tool, '
			.. "so check `call.name` before `call.args`."
	elseif string.find(message, "the test ", 1, true) or string.find(message, ".test.luau", 1, true) then
		return 'Mend the plugin or its test, and send both again whole. plugin_inspect "testing" describes `t`.'
	end
	return 'Mend it, and send the whole source again. plugin_inspect has the API by topic, and "luau" the dialect.'
end

local function explain(message: string, args: Attachment, existed: boolean): string
	local parts = { message }
	parts[#parts + 1] = excerpt.around_error(message, `{args.name}.luau`, args.source)
	parts[#parts + 1] = excerpt.around_error(message, `{args.name}.test.luau`, args.test or "")
	local state = if existed then `The earlier {args.name} stays attached.` else "Nothing was attached."
	local advice = hint_for(message, args)
	table.insert(parts, if advice then `{state} {advice}` else state)
	return table.concat(parts, "\n\n")
end

local function attach(ctx: Context, agent: Agent, args: Attachment): (string, any)
	local existed = is_attached(ctx, args.name)
	local ok, result = pcall(ctx.plugins.attach, args)
	if not ok then
		return explain(tostring(result), args, existed), { error = true }
	end
	attachments.log(ctx, agent, "attach", args)
	local verb = if existed then "Replaced" else "Attached"
	local tested = if string.match(args.test or "", "%S") then ", and its tests pass" else ""
	return `{verb} {args.name} for this session{tested}. {describe_effects(result)}`,
		{ summary = `{string.lower(verb)}: {table.concat(result.effects, ", ")}`, effects = result.effects }
end

local function detach(ctx: Context, agent: Agent, name: string): (string, any)
	local mode = agent.mode
	local effects: { string } = {}
	for _, info in ctx.plugins.list() do
		effects = if info.id == name then info.effects else effects
	end
	ctx.plugins.detach(name)
	attachments.log(ctx, agent, "detach", { name = name })

	local lines = { `Detached {name}.{if #effects > 0 then ` Gone: {table.concat(effects, ", ")}.` else ""}` }
	for _, info in ctx.plugins.list() do
		if info.waiting and is_attached(ctx, info.id) then
			table.insert(lines, `{info.id} is unloaded until something provides {table.concat(info.waiting, ", ")}.`)
		end
	end
	if mode and table.find(effects, `preset:{mode}`) then
		table.insert(lines, `The limits of the mode {mode} hold until the user types /mode none.`)
	end
	return table.concat(lines, "\n"), { summary = "detached" }
end

local function keep(ctx: Context, agent: Agent, name: string, scope: "project" | "home"): (string, any)
	local path = ctx.plugins.keep(name, scope)
	attachments.log(ctx, agent, "keep", { name = name, path = path })
	local where = if scope == "project" then "in this workspace" else "in every workspace"
	return `Saved as {path}. It loads {where} from now on. To change it, edit that file: it reloads when saved.`,
		{ summary = `saved as {path}`, path = path }
end

local function detach_command(ctx: Context, agent: Agent, name: string): string
	if name ~= "" then
		return (detach(ctx, agent, name))
	end
	local names = attached_names(ctx)
	return if #names == 0 then "Nothing is attached." else `Name one of: {table.concat(names, ", ")}.`
end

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
			return inspect.describe(ctx, args.topic)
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
		run = function(args: Attachment, call: Call)
			return attach(ctx, call.agent, args)
		end,
	})
	ctx.tools.register({
		name = "plugin_detach",
		description = "Unload a plugin that this session attached, with all that it registered.",
		parameters = schema({ name = TEXT }, { "name" }),
		run = function(args: { name: string }, call: Call)
			return detach(ctx, call.agent, args.name)
		end,
	})
	ctx.tools.register({
		name = "plugin_keep",
		description = "Save an attached plugin for later sessions, if the user agrees.",
		parameters = schema(
			{ name = TEXT, scope = { type = "string", enum = { "project", "home" } } },
			{ "name", "scope" }
		),
		run = function(args: { name: string, scope: "project" | "home" }, call: Call)
			return keep(ctx, call.agent, args.name, args.scope)
		end,
	})
end

local function add_commands(ctx: Context)
	-- An attached guard may deny every tool call, plugin_detach too. A command is not a tool call.
	ctx.commands.register({
		name = "detach",
		description = "Unload a plugin that the agent attached",
		usage = "NAME",
		run = function(name: string, agent: Agent): string?
			return detach_command(ctx, agent, name)
		end,
		complete = function(): { string }
			return attached_names(ctx)
		end,
	})
	ctx.commands.register({
		name = "reattach",
		description = "Attach again the plugins that this session had when it ended",
		run = function(_: string, agent: Agent): string?
			return attachments.reattach(ctx, agent)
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
		failed_guards.watch(ctx)
		ctx.on("session/start", function(event: SessionStart)
			if event.resumed then
				attachments.offer(ctx, event.agent)
			end
		end, { timeout = RESUME_TIMEOUT })
		ctx.provide("attachments", {
			sync = function(agent: Agent): attachments.Report
				return attachments.sync(ctx, agent)
			end,
		})
	end,
}

return plugin
