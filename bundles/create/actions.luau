--!strict
-- plugin_attach, plugin_detach, plugin_keep and /detach. The host checks, tests, asks and rolls back; this words it.

local attachments = require("./attachments")
local excerpt = require("./excerpt")

type Attachment = { name: string, source: string, test: string? }

local GAINS: { [string]: string } = {
	tool = "the tool %s, which you can call from your next step",
	command = "the command /%s, for the user to type",
	preset = "a mode, which the user enters with /mode %s",
	section = "the prompt section %s, from your next step",
	service = "the service %s, for other plugins to inject",
	provider = "the provider %s, which the user picks with /model",
	on = "a listener on %s",
	status = "the status line part %s",
	card = "a card for the calls of %s",
	page = "the page %s, in the web interface",
	subcommand = "the subcommand %s, which can be run only after plugin_keep",
}

local actions = {}

local function gains(info: PluginInfo): string
	local lines: { string } = {}
	for _, effect in info.effects do
		local kind, name = string.match(effect, "^(%a+):(.+)$")
		local wording = kind and GAINS[kind]
		table.insert(lines, `- {if wording then string.format(wording :: any, name) else effect}`)
	end
	if #lines == 0 then
		return "It registered nothing: register tools and listeners inside `apply`, through `ctx`."
	end
	return `It adds:\n{table.concat(lines, "\n")}`
end

function actions.names(ctx: Context): { string }
	local names: { string } = {}
	for index, attachment in ctx.plugins.attached() do
		names[index] = attachment.name
	end
	return names
end

local function is_attached(ctx: Context, name: string): boolean
	return table.find(actions.names(ctx), name) ~= nil
end

local function cure(message: string, args: Attachment): string?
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
	parts[#parts + 1] = excerpt(message, `{args.name}.luau`, args.source)
	parts[#parts + 1] = excerpt(message, `{args.name}.test.luau`, args.test or "")
	local state = if existed then `The earlier {args.name} stays attached.` else "Nothing was attached."
	local advice = cure(message, args)
	table.insert(parts, if advice then `{state} {advice}` else state)
	return table.concat(parts, "\n\n")
end

function actions.attach(ctx: Context, agent: Agent, args: Attachment): (string, any)
	local existed = is_attached(ctx, args.name)
	local ok, result = pcall(ctx.plugins.attach, args)
	if not ok then
		return explain(tostring(result), args, existed), { error = true }
	end
	attachments.log(ctx, agent, "attach", args)
	local verb = if existed then "Replaced" else "Attached"
	local tested = if string.match(args.test or "", "%S") then ", and its tests pass" else ""
	return `{verb} {args.name} for this session{tested}. {gains(result)}`,
		{ summary = `{string.lower(verb)}: {table.concat(result.effects, ", ")}`, effects = result.effects }
end

function actions.detach(ctx: Context, agent: Agent, name: string): (string, any)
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

function actions.keep(ctx: Context, agent: Agent, name: string, scope: "project" | "home"): (string, any)
	local path = ctx.plugins.keep(name, scope)
	attachments.log(ctx, agent, "keep", { name = name, path = path })
	local where = if scope == "project" then "in this workspace" else "in every workspace"
	return `Saved as {path}. It loads {where} from now on. To change it, edit that file: it reloads when saved.`,
		{ summary = `saved as {path}`, path = path }
end

--- /detach.
function actions.command(ctx: Context, agent: Agent, name: string): string
	if name ~= "" then
		return (actions.detach(ctx, agent, name))
	end
	local names = actions.names(ctx)
	return if #names == 0 then "Nothing is attached." else `Name one of: {table.concat(names, ", ")}.`
end

return actions
