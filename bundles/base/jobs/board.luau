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

local function settle(job: Job, ms: number?)
	local exit = job.process.wait(ms)
	if exit then
		job.failed, job.status = exit.code ~= 0, launch.ending(exit)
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
	return `{if output == "" then "[no new output]" else output}\n[job {job.id}: {status}]`,
		{ summary = status, id = job.id, running = job.status == nil }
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

return function(agent: Agent, wake: boolean)
	local board = {}
	local jobs: { Job } = {}
	local started = 0

	local function find(id: number?): Job
		for _, job in jobs do
			if job.id == id then
				return job
			end
		end
		if not id then
			error('invalid: give the `id` of a job; the action "list" shows them', 0)
		end
		error(`not_found: there is no job {id}; jobs do not outlast Wrench, or a reload of their plugin`, 0)
	end

	local function make_room()
		local running, oldest_ended = 0, nil :: number?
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

	function board.start(command: string, unconfined: string?): (string, any)
		make_room()
		local process = agent.ctx.exec.spawn(command, launch.options(unconfined))
		process.close_input()
		started += 1
		local label = words.gist(command, MAX_LABEL)
		local job: Job = { id = started, label = label, process = process, failed = false, watchers = 0, partial = "" }
		table.insert(jobs, job)
		agent.ctx.spawn(function()
			job.process.wait()
			local is_told = job.watchers > 0 or job.status ~= nil
			settle(job, 0)
			if not is_told then
				report(agent, job, wake)
			end
		end)
		return `Started job {job.id}. The job tool reads, waits for or kills it.`,
			{ summary = `job {job.id}`, id = job.id }
	end

	function board.output(id: number?, ms: number): (string, any)
		return result_of(find(id), ms)
	end

	function board.wait(id: number?, ms: number, call: Call): (string, any)
		local job = find(id)
		watch(job, call)
		settle(job, ms)
		return result_of(job, 0)
	end

	function board.kill(id: number?, _: number, call: Call): (string, any)
		local job = find(id)
		watch(job, call)
		job.process.kill()
		settle(job)
		return result_of(job, 0)
	end

	--- The user's kill, of which the agent hears at its next step.
	function board.interrupt(id: number)
		local job = find(id)
		if job.status then
			error(`conflict: job {id} has ended already ({job.status})`, 0)
		end
		job.watchers += 1
		job.process.kill()
		settle(job)
		agent.send(`The user killed background job {id}: {job.label}`, { deliver = "context" })
	end

	function board.list(): string
		local lines: { string } = {}
		for index, job in jobs do
			lines[index] = `{job.id}  {job.status or "running"}  {job.label}`
		end
		return if #lines > 0 then table.concat(lines, "\n") else "There are no background jobs."
	end

	return board
end
