--!strict
-- The subagent_job tool and /subagents.

local markdown = require("../lib/markdown")
local runs = require("./runs")

local DEFAULT_SECONDS = 300
local MAX_SECONDS = 570

type Args = { action: string, id: number?, timeout: number? }

local subagent_job = {}

local function list(agent: Agent): string
	local lines: { string } = {}
	for index, run in runs.of(agent) do
		lines[index] = `{run.id}  {runs.status(run)}  {run.label}`
	end
	return if #lines > 0 then table.concat(lines, "\n") else "There are no background subagents."
end

local function find(agent: Agent, id: number?): runs.Run
	for _, run in runs.of(agent) do
		if run.id == id then
			return run
		end
	end
	error(`not_found: give the id of a subagent.\n{list(agent)}`, 0)
end

local function run_tool(args: Args, call: Call): (string, any)
	if args.action == "list" then
		return list(call.agent), nil
	end
	local is_only_one = #runs.of(call.agent) == 1
	local run = find(call.agent, args.id or (if is_only_one then 1 else nil))
	if args.action == "stop" and run.child then
		run.child.cancel()
	end
	runs.wait(call.ctx, run, math.min(args.timeout or DEFAULT_SECONDS, MAX_SECONDS) * 1000)
	local result = runs.take_result(call.agent, run)
	if not result then
		return `[subagent {run.id} is still at work; {run.doing}]`, { summary = "still running", running = true }
	end
	local data = table.clone(result.data)
	data.error = data.error and args.action ~= "stop"
	return result.text, data
end

local function run_command(line: string, agent: Agent): string?
	local id = tonumber(string.match(line, "^stop%s+(%d+)$") or "")
	if id then
		local child = find(agent, id).child
		if not child then
			error(`conflict: subagent {id} has ended already`, 0)
		end
		child.cancel()
		return nil
	elseif line ~= "" then
		error("invalid: write /subagents, or /subagents stop ID", 0)
	end
	return markdown.block(list(agent))
end

function subagent_job.register(ctx: Context)
	ctx.tools.register({
		name = "subagent_job",
		description = "Wait for or stop a subagent. Either gives its answer.",
		parameters = {
			type = "object",
			properties = {
				action = { type = "string", enum = { "wait", "stop", "list" } },
				id = { type = "integer" },
				timeout = { type = "number", minimum = 0, description = `Seconds, {DEFAULT_SECONDS} by default` },
			},
			required = { "action" },
			additionalProperties = false,
		},
		deferred = true,
		fallback = true,
		read_only = true,
		run = run_tool,
	})

	ctx.commands.register({
		name = "subagents",
		description = "List background subagents, or stop one",
		usage = "[stop ID]",
		fallback = true,
		during_turn = true,
		run = run_command,
	})
end

return subagent_job
