--!strict

local MAX_FOUND = 20

local function code(content: string): string
	return require("../lib/markdown").code(content)
end

local function fork(ctx: Context, line: string, agent: Agent): string
	if line ~= "" then
		error("invalid: /fork takes nothing; to branch from an earlier turn, /fork and then /rewind", 0)
	elseif agent.busy then
		error("conflict: a turn is running; stop it or wait for it, then try again", 0)
	end
	local copy = ctx.agents.open({ resume = ctx.session.fork(agent) })
	ctx.ui.focus(copy)
	return `Forked into session {code(copy.id)}. Both share the same files; {code(`/resume {agent.id}`)} goes back.`
end

local function search(ctx: Context, query: string): string
	if query == "" then
		error("invalid: give the text to look for, as in /search parser", 0)
	end
	local found = ctx.session.list({ query = query, limit = MAX_FOUND + 1 })
	if #found == 0 then
		return `No session of this workspace holds {code(query)}.`
	end
	local lines: { string } = {}
	for index = 1, math.min(#found, MAX_FOUND) do
		lines[index] = require("../lib/session-label")(found[index])
	end
	local more = if #found > MAX_FOUND then `These are the newest {MAX_FOUND}. ` else ""
	return `{require("../lib/markdown").block(table.concat(lines, "\n"))}\n\n{more}Go on with one by \`/resume ID\`.`
end

local function export(ctx: Context, line: string, agent: Agent): string
	if #ctx.session.transcript(agent.id) == 0 then
		return "Nothing has been said yet, so there is nothing to export."
	end
	local file = if line == "" then `wrench-{agent.id}.md` else line
	local target = if string.sub(file, 1, 2) == "~/" then ctx.paths.home .. string.sub(file, 2) else file
	if ctx.fs.stat(target) then
		error(`exists: {file} is there already, and is never overwritten; give another name: /export FILE`, 0)
	end
	ctx.fs.write(target, ctx.session.export(agent.id), { mode = "create" })
	return `Exported to {code(file)}.`
end

local plugin: Plugin = {
	name = "history",
	description = "/fork, /search and /export.",
	inject = { "commands", "agents", "session", "fs", "ui" },
	permissions = { steer = true, write = "session" },
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "fork",
			description = "Go on in a copy of this session",
			run = function(line: string, agent: Agent): string?
				return fork(ctx, line, agent)
			end,
		})

		ctx.commands.register({
			name = "search",
			description = "Find the sessions of this workspace that hold a text",
			usage = "TEXT",
			run = function(line: string): string?
				return search(ctx, line)
			end,
		})

		ctx.commands.register({
			name = "export",
			description = "Save this session as Markdown, in a new file",
			usage = "[FILE]",
			run = function(line: string, agent: Agent): string?
				return export(ctx, line, agent)
			end,
		})
	end,
}

return plugin
