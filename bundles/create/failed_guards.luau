--!strict
-- Detaches an attached guard that fails. It would deny every call, plugin_detach and a mended plugin_attach too.

local attachments = require("./attachments")

local failed_guards = {}

--- Noted on the session, since plugins cannot change while a call's result is being told.
local function note_failures(event: ToolEvent)
	local failed = event.decision and event.decision.failed
	if not failed then
		return
	end
	local session = event.agent.root
	session.state.failed_guards = session.state.failed_guards or {}
	for _, attachment in session.ctx.plugins.attached() do
		if table.find(failed, attachment.name) then
			session.state.failed_guards[attachment.name] = attachment.source
		end
	end
end

--- Returns a notice for each guard that it detached.
local function detach_failed(ctx: Context, agent: Agent): { { text: string } }
	local session = agent.root
	local failed = session.state.failed_guards
	if not failed then
		return {}
	end
	session.state.failed_guards = nil
	local notices = {}
	for _, attachment in session.ctx.plugins.attached() do
		local name = attachment.name
		-- It may have been mended since.
		if failed[name] == attachment.source then
			session.ctx.plugins.detach(name)
			attachments.log(ctx, session, "detach", { name = name })
			local notice = `The guard of {name} failed, so that plugin is detached and guards nothing now.`
			ctx.ui.notify(notice, "warning")
			table.insert(notices, { text = `{notice} Mend it, and attach it again.` })
		end
	end
	return notices
end

function failed_guards.watch(ctx: Context)
	ctx.on("tools/result", note_failures)
	ctx.on("agent/pre-step", function(event: PreStep)
		return { context = detach_failed(ctx, event.agent) }
	end)
end

return failed_guards
