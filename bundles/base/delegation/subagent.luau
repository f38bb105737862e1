--!strict

local report = require("./worktree/report")
local runs = require("./runs")
local subagent_job = require("./subagent_job")
local text = require("@wrench/text")
local worktree_session = require("./worktree/session")
local worktree_tool = require("./worktree/tool")
local worktrees = require("./worktree/worktrees")

local MAX_PROGRESS = 100

local ROLE = "You are a subagent. The agent that gave you this task sees only your last message: "
	.. "put your findings, the files that you changed, and what is left undone there."

local CANCELLED: Outcome = { status = "cancelled", text = "" }

type Args = {
	prompt: string,
	mode: string?,
	model: string?,
	tools: { string }?,
	background: boolean?,
	isolate: boolean?,
}

type Config = { max_steps: number, wake: boolean }

local function non_empty(argument: string?): string?
	return if argument == "" then nil else argument
end

--- A misspelt name would leave the subagent without that tool, and nobody would know why.
local function require_known_tools(agent: Agent, names: { string })
	local known: { string } = {}
	for index, tool in agent.ctx.tools.list({ parameters = false }) do
		known[index] = tool.name
	end
	for _, name in names do
		if not string.find(name, "*", 1, true) and not table.find(known, name) then
			error(`not_found: you have no tool "{name}" to give; you have {table.concat(known, ", ")}`, 0)
		end
	end
end

local function report_steps(child: Agent, progress: (text: string) -> ())
	local steps = 0
	child.ctx.on("session/event", function(event: SessionEvent)
		if event.record.type ~= "assistant" then
			return
		end
		steps += 1
		local first = (event.record.calls or {})[1]
		local doing = if first then `{first.name} {first.arguments}` else "answering"
		progress(`step {steps}: {text.head(doing, MAX_PROGRESS)}`)
	end)
end

local function result_of(child: Agent, outcome: Outcome): (string, any)
	local usage = child.usage()
	local summary = `{outcome.status}; steps: {usage.requests}, tokens: {usage.input + usage.output}`
	local data = { summary = summary, session = child.id, error = outcome.status ~= "done" }
	if outcome.status == "done" then
		return if outcome.text == "" then "[the subagent ended without an answer]" else outcome.text, data
	end
	local why = outcome.error or "it was cancelled"
	return text.trim(`{outcome.text}\n[the subagent did not finish: {why}. What it changed stays changed]`), data
end

--- Tidies the worktree, and adds what is left in it to the result.
local function add_work(ctx: Context, name: string, result: runs.Result)
	local ok, work = pcall(report.for_parent, ctx, name)
	local folder = worktrees.folder(ctx, name)
	result.text ..= `\n\n{if ok then work else `[its worktree is kept, in {folder}: {work}]`}`
	if ctx.fs.stat(folder) then
		result.data.worktree = name
		result.data.summary ..= `; its work is in {name}`
	end
end

--- Returns the folder to work in. The worktree is claimed for as long as `scope` lives.
local function make_worktree(scope: Context, agent: Agent, name: string): string
	if agent.permissions == "read-only" then
		error("denied: read-only permissions allow no worktree; leave `isolate` out, as nothing can change", 0)
	end
	if not agent.state.has_swept then
		agent.state.has_swept = true
		report.sweep(scope)
	end
	worktrees.claim(scope, name)
	local ok, folder = pcall(worktrees.create, scope, name)
	if not ok then
		error(`{folder}\nWithout \`isolate\`, the subagent works in your own files.`, 0)
	end
	return folder
end

--- Starts a subagent that a task of its parent's sees to its end, so that a cancelled call loses no result.
local function start_run(call: Call, args: Args, options: AgentOptions, wake: boolean): runs.Run
	local agent = call.agent
	local scope: Context, end_scope = agent.ctx.scope()
	local is_started = false
	call.ctx.effect(function()
		return function()
			if not is_started then
				end_scope()
			end
		end
	end)

	local name = if args.isolate then worktrees.new_name("agent") else nil
	options.cwd = name and make_worktree(scope, agent, name)
	local ok, child = pcall(scope.agents.start, options)
	if not ok then
		if name then
			worktrees.remove(scope, name)
		end
		error(child, 0)
	end
	local run = runs.add(agent, child, args.prompt, name, args.background == true)
	report_steps(child, function(doing: string)
		run.doing = doing
		if not run.is_background then
			pcall(call.progress, doing)
		end
	end)
	child.send(args.prompt)
	is_started = true

	agent.ctx.spawn(function()
		local answer, data = result_of(child, child.wait() or CANCELLED)
		local result = { text = answer, data = data }
		-- Its jobs end with it, so nothing writes to the worktree afterwards.
		child.close()
		if name then
			add_work(agent.ctx, name, result)
		end
		end_scope()
		runs.finish(agent, run, result, wake)
	end)
	return run
end

local function await_run(call: Call, run: runs.Run): (string, any)
	call.ctx.effect(function()
		return function()
			if run.child then
				run.child.cancel()
			end
		end
	end)
	runs.wait(call.ctx, run, nil)
	local result = runs.take_result(call.agent, run) :: runs.Result
	return result.text, result.data
end

local function run_subagent(config: Config, args: Args, call: Call): (string, any)
	if text.trim(args.prompt) == "" then
		error("invalid: the prompt is empty; state the whole task in it", 0)
	end
	local tools = args.tools or {}
	require_known_tools(call.agent, tools)
	local options: AgentOptions = {
		preset = non_empty(args.mode),
		model = non_empty(args.model),
		tools = if #tools > 0 then tools else nil,
		max_steps = config.max_steps,
	}
	if args.background then
		local run = start_run(call, args, options, config.wake)
		local started = `Started subagent {run.id}. You are told when it ends. `
			.. `To wait, call the tool subagent_job with \{"action": "wait", "id": {run.id}}; "stop" stops it.`
		return started, { summary = `subagent {run.id}, in the background`, id = run.id, session = run.session }
	elseif args.isolate then
		return await_run(call, start_run(call, args, options, config.wake))
	end
	-- Through the call's ctx, so that the subagent ends with the call.
	local child = call.ctx.agents.start(options)
	report_steps(child, call.progress)
	child.send(args.prompt)
	return result_of(child, child.wait() or CANCELLED)
end

local plugin: Plugin = {
	name = "tool-subagent",
	description = "Subagents, and the worktrees in which they and sessions can work.",
	inject = { "tools", "agents", "prompt", "app", "commands", "exec", "fs", "session", "ui" },
	permissions = {
		steer = true,
		read = "session",
		write = "session",
		-- Not "session", which would run git unconfined under full permissions.
		exec = { "bash" },
		env = { "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL" },
		tools = { "worktree", "write" },
	},
	config = {
		type = "object",
		properties = {
			max_steps = { type = "integer", minimum = 1, default = 50 },
			wake = { type = "boolean", default = false, description = "Start a turn when one ends between turns" },
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: Config)
		ctx.on("session/start", function(event: SessionStart)
			if event.agent.parent then
				event.agent.ctx.prompt.section({ name = "subagent", order = 110, text = ROLE })
			else
				runs.restore(ctx, event.agent)
			end
		end)
		subagent_job.register(ctx)
		worktree_tool.register(ctx)
		worktree_session.register(ctx)

		ctx.tools.register({
			name = "subagent",
			description = "Give a large, separate task to a new agent, and get its answer. It sees only `prompt`. "
				.. "Calls made together run at once, in the same files.",
			parameters = {
				type = "object",
				properties = {
					prompt = { type = "string" },
					mode = { type = "string", description = '"plan" is read-only' },
					model = { type = "string" },
					tools = { type = "array", items = { type = "string" }, description = "Only these" },
					background = { type = "boolean" },
					isolate = { type = "boolean", description = "In its own git worktree; gives a diff" },
				},
				required = { "prompt" },
				additionalProperties = false,
			},
			parallel = true,
			-- Undo hears of each of the subagent's own calls, so this one needs no snapshot.
			meta = { kind = "think", changes_files = false },
			run = function(args: Args, call: Call)
				return run_subagent(config, args, call)
			end,
		})
	end,
}

return plugin
