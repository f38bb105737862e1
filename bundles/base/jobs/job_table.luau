--!strict
-- The background commands of one agent.

local job_terminal = require("./job_terminal")
local launch = require("../lib/launch")
local no_terminal = require("../lib/no_terminal")
local text = require("@wrench/text")
local time = require("@wrench/time")
local words = require("../lib/words")

local MAX_RUNNING = 16
local MAX_KEPT = 64
local MAX_LABEL = 100
--- Each may cost a turn, and some jobs print the same for ever.
local MAX_WAKES = 10
local MATCH_CHECK_MS = 100

local NOT_ENTERED = "typed, but not entered: send <Enter> if it waits for a line"

export type StartOptions = {
	command: string,
	unconfined: string?,
	terminal: boolean?,
	wake_on: string?,
	--- Whether an end between turns starts one.
	wake: boolean,
	editor: string,
	--- For a terminal's first screen.
	wait: job_terminal.Wait,
}

type Job = {
	id: number,
	command: string,
	label: string,
	process: Process,
	terminal: job_terminal.Terminal?,
	wake_on: string?,
	--- Whether `wake_on` has matched since the agent last read the output.
	has_matched: boolean,
	--- How it ended.
	status: string?,
	failed: boolean,
	--- The calls that will tell the agent of its end themselves.
	watchers: number,
	--- The first bytes of a character whose rest has not come yet.
	partial: string,
}

type JobTable = { jobs: { Job }, last_id: number }

local job_table = {}

local function table_of(agent: Agent): JobTable
	agent.state.job_table = agent.state.job_table or { jobs = {}, last_id = 0 }
	return agent.state.job_table
end

local function await_exit(job: Job, ms: number?)
	local exit = job.process.wait(ms)
	if exit then
		job.failed = exit.code ~= 0
		job.status = launch.ending(exit)
	end
end

local function take_output(job: Job, ms: number): string
	local bytes = job.partial .. (job.process.read(ms) or "")
	local last = string.match(string.sub(bytes, -3), "[\194-\244][\128-\191]*$") or ""
	job.partial = if job.status or utf8.len(last) then "" else last
	return text.clean(string.sub(bytes, 1, #bytes - #job.partial))
end

local function result_of(job: Job, ms: number, remarks: { string }?): (string, any)
	if job.status and job.terminal then
		job_terminal.drain(job.terminal)
	end
	local news = if job.terminal then job_terminal.news(job.terminal) else take_output(job, ms)
	local output = string.gsub(news, "\n$", "")
	job.has_matched = false
	local lines: { string } = { if output == "" then "[no new output]" else output }
	for _, line in job.process.blocked() do
		table.insert(lines, `[{line}]`)
	end
	for _, remark in remarks or {} :: { string } do
		table.insert(lines, `[{remark}]`)
	end
	local missed_terminal = if job.status and not job.terminal then no_terminal(job.command, news) else nil
	if missed_terminal then
		table.insert(lines, `[{missed_terminal}]`)
	end
	local summary = job.status or "still running"
	table.insert(lines, `[job {job.id}: {summary}]`)
	return table.concat(lines, "\n"), { summary = summary, id = job.id, running = job.status == nil }
end

local function watch(job: Job, call: Call)
	call.ctx.effect(function()
		job.watchers += 1
		return function()
			job.watchers -= 1
		end
	end)
end

--- The output stays out of it: this goes in as a user message, and output is only data.
local function report(agent: Agent, job: Job, wake: boolean)
	local news = `Background job {job.id} has ended ({job.status}): {job.label}`
	if not agent.busy then
		agent.ctx.ui.notify(news, if job.failed then "warning" else "info")
	end
	agent.send(`{news}\nRead its output with the job tool.`, {
		deliver = if agent.busy or wake then "steer" else "context",
	})
end

--- The agent is told once, and again only after it has read the output.
local function report_matches(agent: Agent, job: Job)
	local wakes = 0
	while wakes < MAX_WAKES and job.process.matched() do
		local is_reported = job.has_matched or job.watchers > 0
		job.has_matched = true
		if not is_reported then
			wakes += 1
			local news = `Background job {job.id} has printed a match for its wake_on: {job.label}`
			local last = if wakes == MAX_WAKES then " You will not be told of more matches." else ""
			agent.send(`{news}\nRead its output with the job tool.{last}`, { deliver = "steer" })
		end
	end
end

--- Waits for the job's screen to settle, and returns what is new on it.
local function settled_result(call: Call, job: Job, wait: job_terminal.Wait, remarks: { string }): (string, any)
	local has_settled = job.terminal and job_terminal.settle(call.ctx, job.terminal, wait)
	await_exit(job, 0)
	if not has_settled and wait.pattern then
		table.insert(remarks, "wait_for has not matched yet")
	end
	return result_of(job, 0, if job.status then nil else remarks)
end

local function find(agent: Agent, id: number?): Job
	for _, job in table_of(agent).jobs do
		if job.id == id then
			return job
		end
	end
	if not id then
		error('invalid: give the `id` of a job; the action "list" shows them', 0)
	end
	error(`not_found: there is no job {id}; jobs do not outlast Wrench, or a reload of their plugin`, 0)
end

local function make_room(jobs: { Job })
	local running = 0
	local oldest_ended: number? = nil
	for index, job in jobs do
		running += if job.status then 0 else 1
		oldest_ended = oldest_ended or (if job.status then index else nil)
	end
	if running >= MAX_RUNNING then
		error(`limit: {MAX_RUNNING} jobs are running; wait for one, or kill one`, 0)
	elseif oldest_ended and #jobs >= MAX_KEPT then
		table.remove(jobs, oldest_ended)
	end
end

local function spawn(agent: Agent, start: StartOptions): Process
	local options = launch.options(start.unconfined)
	options.watch = start.wake_on
	if start.terminal then
		options.terminal = true
		options.unattended = false
		options.env = {
			-- The user's own editor may open a window.
			EDITOR = start.editor,
			VISUAL = start.editor,
			GIT_EDITOR = start.editor,
			PAGER = "cat",
			GIT_PAGER = "cat",
			-- Python's newer REPL indents by itself, which spoils code that is typed with its indentation.
			PYTHON_BASIC_REPL = "1",
		}
	end
	local process = agent.ctx.exec.spawn(start.command, options)
	if not start.terminal then
		process.close_input()
	end
	return process
end

function job_table.start(call: Call, start: StartOptions): (string, any)
	local agent = call.agent
	local own = table_of(agent)
	make_room(own.jobs)
	local process = spawn(agent, start)
	own.last_id += 1
	local job: Job = {
		id = own.last_id,
		command = start.command,
		label = words.gist(start.command, MAX_LABEL),
		process = process,
		terminal = if start.terminal then job_terminal.new(process, start.command) else nil,
		wake_on = start.wake_on,
		has_matched = false,
		failed = false,
		watchers = 0,
		partial = "",
	}
	table.insert(own.jobs, job)
	if job.terminal then
		watch(job, call)
	end
	if job.wake_on then
		agent.ctx.spawn(function()
			report_matches(agent, job)
		end)
	end
	agent.ctx.spawn(function()
		job.process.wait()
		local is_reported = job.watchers > 0 or job.status ~= nil
		await_exit(job, 0)
		if not is_reported then
			-- Whoever waits for a pattern must not sleep on when it can no longer come.
			report(agent, job, start.wake or job.wake_on ~= nil)
		end
	end)
	if job.terminal then
		return settled_result(call, job, start.wait, {})
	end
	return `Started job {job.id}. The job tool reads, waits for or kills it.`, { summary = `job {job.id}`, id = job.id }
end

function job_table.output(call: Call, id: number?, wait: job_terminal.Wait): (string, any)
	local job = find(call.agent, id)
	if job.terminal then
		watch(job, call)
		return settled_result(call, job, wait, {})
	elseif wait.pattern then
		error("invalid: wait_for is for a job with a terminal; for others, give job_start a wake_on", 0)
	end
	return result_of(job, wait.ms)
end

function job_table.send(call: Call, id: number?, spelled: string, wait: job_terminal.Wait): (string, any)
	local job = find(call.agent, id)
	local terminal = job.terminal
	if not terminal then
		error(`invalid: job {id} takes no input; start it again with terminal = true`, 0)
	elseif job.status then
		error(`conflict: job {id} has ended ({job.status}); the action "output" shows what it left`, 0)
	end
	watch(job, call)
	local is_plain = job_terminal.send(call.ctx, terminal, spelled)
	return settled_result(call, job, wait, if is_plain then { NOT_ENTERED } else {})
end

--- The commands that `send` would enter.
function job_table.commands(agent: Agent, id: number?, spelled: string): { string }
	local terminal = find(agent, id).terminal
	return if terminal then job_terminal.commands(terminal, spelled) else {}
end

function job_table.wait(call: Call, id: number?, ms: number): (string, any)
	local job = find(call.agent, id)
	watch(job, call)
	local deadline = time.now() + ms
	repeat
		local left = math.max(deadline - time.now(), 0)
		await_exit(job, if job.wake_on then math.min(left, MATCH_CHECK_MS) else left)
	until job.status or job.has_matched or time.now() >= deadline
	return result_of(job, 0)
end

function job_table.kill(call: Call, id: number?): (string, any)
	local job = find(call.agent, id)
	watch(job, call)
	job.process.kill()
	await_exit(job)
	return result_of(job, 0)
end

--- The agent hears of it at its next step.
function job_table.kill_for_user(agent: Agent, id: number)
	local job = find(agent, id)
	if job.status then
		error(`conflict: job {id} has ended already ({job.status})`, 0)
	end
	job.watchers += 1
	job.process.kill()
	await_exit(job)
	agent.send(`The user killed background job {id}: {job.label}`, { deliver = "context" })
end

function job_table.list(agent: Agent): string
	local lines: { string } = {}
	for index, job in table_of(agent).jobs do
		lines[index] = `{job.id}  {job.status or "running"}  {job.label}`
	end
	return if #lines > 0 then table.concat(lines, "\n") else "There are no background jobs."
end

return job_table
