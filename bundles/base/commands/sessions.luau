--!strict

local label = require("../lib/session-label")
local markdown = require("../lib/markdown")
local text = require("@wrench/text")
local words = require("../lib/words")

local RECENT = 10

local sessions = {}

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
		return "This workspace has no other session."
	end
	local id = words.split(ctx.ui.ask("Resume which session?", labels) or "")
	if id == "" then
		return `{markdown.block(table.concat(labels, "\n"))}\n\nResume one with \`/resume ID\`.`
	end
	return resume(ctx, agent, id)
end

function sessions.new(ctx: Context, _: string, agent: Agent): string
	return switch(ctx, { model = agent.model }, "Started")
end

function sessions.resume(ctx: Context, line: string, agent: Agent): string
	local id = text.trim(line)
	return if id == "" then offer(ctx, agent) else resume(ctx, agent, id)
end

function sessions.complete(ctx: Context, line: string, agent: Agent): { string }
	return words.completing(line, words.pluck(recent(ctx, agent), "id"))
end

return sessions
