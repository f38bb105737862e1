--!strict
-- The everyday slash commands. They share a row, and so one VM; `override` replaces any one of them.

local function apply(ctx: Context)
	--- A function of a module that is loaded at its first use, so that start-up does not pay for it.
	local function from(module: string, name: string): any
		return function(line: string, agent: Agent): any
			return require(module)[name](ctx, line, agent)
		end
	end

	ctx.commands.register({
		name = "help",
		description = "List the commands",
		usage = "[NAME]",
		run = from("./help", "run"),
		complete = from("./help", "complete"),
	})
	ctx.commands.register({
		name = "quit",
		description = "Leave Wrench",
		run = function(): string?
			ctx.app.exit(0)
			return nil
		end,
	})
	ctx.commands.register({
		name = "tools",
		description = "List the tools, or show one with its arguments",
		usage = "[NAME]",
		run = from("./tools", "list"),
		complete = from("./tools", "complete"),
	})
	ctx.commands.register({
		name = "tool",
		description = "Call a tool yourself; the model does not see it",
		usage = "NAME [JSON]",
		run = from("./tools", "call"),
		complete = from("./tools", "complete"),
	})
	ctx.commands.register({
		name = "model",
		description = "Show the model and the providers, or switch",
		usage = "[PROVIDER/NAME]",
		run = from("./model", "run"),
		complete = from("./model", "complete"),
	})
	ctx.commands.register({
		name = "new",
		description = "Start a new session, with the same model and permissions",
		run = from("./sessions", "new"),
	})
	ctx.commands.register({
		name = "resume",
		description = "Go on with an earlier session",
		usage = "[ID]",
		run = from("./sessions", "resume"),
		complete = from("./sessions", "complete"),
	})
	ctx.commands.register({
		name = "fork",
		description = "Go on in a copy of this session",
		run = from("./sessions", "fork"),
	})
	ctx.commands.register({
		name = "search",
		description = "Find the sessions of this workspace that hold a text",
		usage = "TEXT",
		run = from("./sessions", "search"),
	})
	ctx.commands.register({
		name = "export",
		description = "Save this session as Markdown, in a new file",
		usage = "[FILE]",
		run = from("./sessions", "export"),
	})
end

local plugin: Plugin = {
	name = "commands",
	description = "/help, /quit, /tools, /tool, /model, /new, /resume, /fork, /search and /export.",
	inject = { "commands", "app", "tools", "llm", "agents", "session", "fs", "ui" },
	permissions = { steer = true, tools = "session", write = "session" },
	apply = apply,
}

return plugin
