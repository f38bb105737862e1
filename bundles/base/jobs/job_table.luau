--!strict
-- The background commands of one agent.

local launch = require("../lib/launch")
local text = require("@wrench/text")
local words = require("../lib/words")

local MAX_RUNNING = 16
local MAX_KEPT = 64
local MAX_LABEL = 100

type Job = {
	id: number,
	label: string,
	process: Process,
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

local function result_of(job: Job, ms: number): (string, any)
	local output = string.gsub(take_output(job, ms), "\n$", "")
	local status = job.status or "still running"
	local lines: { string } = { if output == "" then "[no new output]" else output }
	for _, line in job.process.blocked() do
		table.insert(lines, `[{line}]`)
	end
	table.insert(lines, `[job {job.id}: {status}]`)
	return table.concat(lines, "\n"), { summary = status, id = job.id, running = job.status == nil }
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

--- With `wake`, a job that ends between turns starts one.
function job_table.start(agent: Agent, command: string, unconfined: string?, wake: boolean): (string, any)
	local own = table_of(agent)
	make_room(own.jobs)
	local process = agent.ctx.exec.spawn(command, launch.options(unconfined))
	process.close_input()
	own.last_id += 1
	local label = words.gist(command, MAX_LABEL)
	local job: Job = { id = own.last_id, label = label, process = process, failed = false, watchers = 0, partial = "" }
	table.insert(own.jobs, job)
	agent.ctx.spawn(function()
		job.process.wait()
		local is_reported = job.watchers > 0 or job.status ~= nil
		await_exit(job, 0)
		if not is_reported then
			report(agent, job, wake)
		end
	end)
	return `Started job {job.id}. The job tool reads, waits for or kills it.`, { summary = `job {job.id}`, id = job.id }
end

function job_table.output(agent: Agent, id: number?, ms: number): (string, any)
	return result_of(find(agent, id), ms)
end

function job_table.wait(call: Call, id: number?, ms: number): (string, any)
	local job = find(call.agent, id)
	watch(job, call)
	await_exit(job, ms)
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
