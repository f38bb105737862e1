--!strict
-- What the log says is attached, and the ways of making it so again: on resume, by /reattach, and after a rewind.

export type Attachment = { name: string, source: string, test: string? }
export type Report = { attached: { string }, detached: { string }, failed: { { name: string, error: string } } }

local attachments = {}

local function names(list: { Attachment }): { string }
	local all: { string } = {}
	for index, attachment in list do
		all[index] = attachment.name
	end
	return all
end

--- What a subagent attaches belongs to the session above it.
function attachments.log(ctx: Context, agent: Agent, kind: "attach" | "detach" | "keep", data: any)
	ctx.session.append(agent.root, kind, data)
end

--- In the order of attaching.
local function logged(ctx: Context, agent: Agent): { Attachment }
	local list: { Attachment } = {}
	for _, record in ctx.session.records(agent) do
		local position = table.find(names(list), record.data.name :: string)
		if record.kind == "attach" then
			list[position or #list + 1] = record.data
		elseif position then
			table.remove(list, position)
		end
	end
	return list
end

local function missing(ctx: Context, agent: Agent): { Attachment }
	local all = logged(ctx, agent)
	if #all == 0 then
		return {}
	end
	local live: { [string]: Attachment? } = {}
	local kept: { [string]: boolean } = {}
	for _, attachment in agent.ctx.plugins.attached() do
		live[attachment.name] = attachment
	end
	-- A rewind takes back the record of a keep, but not the file.
	for _, info in ctx.plugins.list() do
		kept[info.id] = info.layer ~= "session"
	end
	local list: { Attachment } = {}
	for _, wanted in all do
		local now = live[wanted.name]
		if not kept[wanted.name] and not (now and now.source == wanted.source and now.test == wanted.test) then
			table.insert(list, wanted)
		end
	end
	return list
end

local function restore(agent: Agent, list: { Attachment }, report: Report)
	local waiting: { Attachment } = {}
	local failures: { string } = {}
	for _, attachment in list do
		local ok, result = pcall(agent.ctx.plugins.attach, attachment)
		if ok then
			table.insert(report.attached, attachment.name)
		elseif string.match(tostring(result), "^denied: ") then
			table.insert(report.failed, { name = attachment.name, error = tostring(result) })
		else
			table.insert(waiting, attachment)
			table.insert(failures, tostring(result))
		end
	end
	-- A plugin may have come to inject the service of one that was attached after it.
	if #waiting < #list then
		restore(agent, waiting, report)
		return
	end
	for index, attachment in waiting do
		table.insert(report.failed, { name = attachment.name, error = failures[index] })
	end
end

function attachments.sync(ctx: Context, given: Agent): Report
	local agent = given.root
	local current = ctx.agents.current()
	if current and current.root.id ~= agent.id then
		error("invalid: attachments.sync works on the calling session; call it from that session's own command", 0)
	end
	local report: Report = { attached = {}, detached = {}, failed = {} }
	local wanted = names(logged(ctx, agent))
	for _, name in names(agent.ctx.plugins.attached()) do
		if not table.find(wanted, name) then
			agent.ctx.plugins.detach(name)
			table.insert(report.detached, name)
		end
	end
	restore(agent, missing(ctx, agent), report)
	return report
end

local function reattach(ctx: Context, agent: Agent, list: { Attachment })
	local report: Report = { attached = {}, detached = {}, failed = {} }
	restore(agent, list, report)
	if #report.attached > 0 then
		ctx.ui.notify(`Attached again: {table.concat(report.attached, ", ")}.`)
	end
	for _, failure in report.failed do
		ctx.ui.notify(`{failure.name} was not attached: {failure.error}\n  /reattach tries again`, "warning")
	end
end

function attachments.offer(ctx: Context, agent: Agent)
	local list = missing(ctx, agent)
	if #list == 0 then
		return
	end
	local listed = table.concat(names(list), ", ")
	local answer = ctx.ui.ask(`This session had attached {listed}. Attach again?`, { "yes", "not now", "never" })
	if answer == "yes" then
		reattach(ctx, agent, list)
	elseif answer == "never" then
		for _, attachment in list do
			attachments.log(ctx, agent, "detach", { name = attachment.name })
		end
	else
		ctx.ui.notify(`Not attached in this run: {listed}. /reattach attaches what the session had.`)
	end
end

--- /reattach.
function attachments.reattach(ctx: Context, agent: Agent): string?
	local list = missing(ctx, agent.root)
	reattach(ctx, agent.root, list)
	return if #list == 0 then "This session lacks no plugin that it had attached." else nil
end

return attachments
