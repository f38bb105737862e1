--!strict
-- /new, /resume, /fork, /search and /export.

local markdown = require("../lib/markdown")
local picker = require("../lib/picker")
local session_picker = require("./session_picker")
local time = require("@wrench/time")
local words = require("../lib/words")

local RECENT = 10
local MAX_FOUND = 20
local MAX_TITLE = 60
local NO_OTHER = "This workspace has no other session."

local sessions = {}

--- The id comes first, so a line that the user picks tells which session it is.
local function label(session: SessionInfo): string
	return `{session.id}  {time.format(session.modified, "%Y-%m-%d %H:%M")}  {words.gist(session.title, MAX_TITLE)}`
end

local function recent(ctx: Context, agent: Agent): { SessionInfo }
	local others: { SessionInfo } = {}
	for _, session in ctx.session.list({ limit = RECENT + 1 }) do
		if session.id ~= agent.id and #others < RECENT then
			table.insert(others, session)
		end
	end
	return others
end

local function switch(ctx: Context, options: AgentOptions, verb: string): string
	local agent = ctx.agents.open(options)
	ctx.ui.focus(agent)
	return `{verb} session {markdown.code(agent.id)}, with {agent.permissions} permissions.`
end

local function resume(ctx: Context, agent: Agent, id: string): string
	if id == agent.id then
		return "That is this session."
	end
	return switch(ctx, { resume = id }, "Resumed")
end

local function offer(ctx: Context, agent: Agent): string
	local labels: { string } = {}
	for _, session in recent(ctx, agent) do
		labels[#labels + 1] = label(session)
	end
	if #labels == 0 then
		return NO_OTHER
	end
	local id = words.split(ctx.ui.ask("Resume which session?", labels) or "")
	if id == "" then
		return `{markdown.block(table.concat(labels, "\n"))}\n\nResume one with \`/resume ID\`.`
	end
	return resume(ctx, agent, id)
end

local function pick(ctx: Context, agent: Agent): string?
	local items = session_picker.items(ctx, agent)
	if #items == 0 then
		return NO_OTHER
	end
	local id = session_picker.choose(ctx, items)
	return if id then resume(ctx, agent, id) else nil
end

local function start_new(ctx: Context, agent: Agent): string
	return switch(ctx, { model = agent.model }, "Started")
end

local function resume_or_pick(ctx: Context, id: string, agent: Agent): string?
	if id ~= "" then
		return resume(ctx, agent, id)
	end
	return if picker.is_available(ctx) then pick(ctx, agent) else offer(ctx, agent)
end

local function complete(ctx: Context, agent: Agent): { string }
	return words.pluck(recent(ctx, agent), "id")
end

local function fork(ctx: Context, line: string, agent: Agent): string
	if line ~= "" then
		error("invalid: /fork takes nothing; to branch from an earlier turn, /fork and then /rewind", 0)
	elseif agent.busy then
		error("conflict: a turn is running; stop it or wait for it, then try again", 0)
	end
	local copy = ctx.agents.open({ resume = ctx.session.fork(agent) })
	ctx.ui.focus(copy)
	local back = markdown.code(`/resume {agent.id}`)
	return `Forked into session {markdown.code(copy.id)}. Both share the same files; {back} goes back.`
end

local function search(ctx: Context, query: string): string
	if query == "" then
		error("invalid: give the text to look for, as in /search parser", 0)
	end
	local found = ctx.session.list({ query = query, limit = MAX_FOUND + 1 })
	if #found == 0 then
		return `No session of this workspace holds {markdown.code(query)}.`
	end
	local lines: { string } = {}
	for index = 1, math.min(#found, MAX_FOUND) do
		lines[index] = label(found[index])
	end
	local more = if #found > MAX_FOUND then `These are the newest {MAX_FOUND}. ` else ""
	return `{markdown.block(table.concat(lines, "\n"))}\n\n{more}Go on with one by \`/resume ID\`.`
end

local function export_session(ctx: Context, line: string, agent: Agent): string
	if #ctx.session.transcript(agent.id) == 0 then
		return "Nothing has been said yet, so there is nothing to export."
	end
	local file = if line == "" then `wrench-{agent.id}.md` else line
	if ctx.fs.stat(file) then
		error(`exists: {file} is there already, and is never overwritten; give another name: /export FILE`, 0)
	end
	ctx.fs.write(file, ctx.session.export(agent.id), { mode = "create" })
	return `Exported to {markdown.code(file)}.`
end

function sessions.register(ctx: Context)
	ctx.commands.register({
		name = "new",
		description = "Start a new session, with the same model and permissions",
		run = function(_: string, agent: Agent): string?
			return start_new(ctx, agent)
		end,
	})
	ctx.commands.register({
		name = "resume",
		description = "Go on with an earlier session",
		usage = "[ID]",
		run = function(id: string, agent: Agent): string?
			return resume_or_pick(ctx, id, agent)
		end,
		complete = function(_: string, agent: Agent): { string }
			return complete(ctx, agent)
		end,
	})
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
		during_turn = true,
		run = function(query: string): string?
			return search(ctx, query)
		end,
	})
	ctx.commands.register({
		name = "export",
		description = "Save this session as Markdown, in a new file",
		usage = "[FILE]",
		run = function(line: string, agent: Agent): string?
			return export_session(ctx, line, agent)
		end,
	})
end

return sessions
