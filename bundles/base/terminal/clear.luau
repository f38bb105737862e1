--!strict

local markdown = require("../lib/markdown")

local clear = {}

local function run(ctx: Context, line: string, agent: Agent): string
	if line ~= "" then
		error("invalid: /clear takes nothing; to keep a summary of this session, use /compact", 0)
	end
	local has_history = #agent.messages(-1) > 0
	local back = markdown.code(`/resume {agent.id}`)
	local fresh = ctx.agents.open({ model = agent.model })
	ctx.ui.focus(fresh)
	ctx.ui.act("clear-screen")
	local started = `Started a new session, with {fresh.permissions} permissions.`
	return if has_history then `{started} {back} goes back.` else started
end

function clear.register(ctx: Context)
	ctx.commands.register({
		name = "clear",
		description = "Start a new session on a clear screen",
		run = function(line: string, agent: Agent): string?
			return run(ctx, line, agent)
		end,
	})
end

return clear
