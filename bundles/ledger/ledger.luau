--!strict
-- Records each call from `tools/result`, groups calls into tasks, and denies calls that it could not record.
-- The files are under {data}, the one place that can be written in read-only mode too.

local chain = require("./chain")
local entry = require("./entry")
local hash = require("@wrench/hash")
local notes = require("./notes")
local receipts = require("./receipts")
local time = require("@wrench/time")

local PATIENCE: { order: number?, timeout: number? } = { timeout = 40000 }
--- While the ledger cannot be written, denials beyond this many are not kept for later.
local MAX_WAITING = 1000
local MAX_LISTED = 1000

--- `call` is set where the task is nothing but that call.
type Task = { id: string, session: string, call: string?, close: (status: string) -> any }

local function listed(count: number): number
	return math.clamp(math.floor(count), 1, MAX_LISTED)
end

local function provide(ctx: Context, open: (Agent, string, any) -> Task)
	ctx.provide("ledger", {
		open = function(agent: Agent, title: string, labels: any)
			local task = open(agent, title, labels)
			return { id = task.id, close = task.close }
		end,
		path = function(): string
			return chain.path(ctx)
		end,
		entries = function(count: number): { any }
			return chain.recent(ctx, listed(count))
		end,
		receipts = function(count: number): { any }
			local found = {}
			for _, id in receipts.ids(ctx, listed(count)) do
				found[#found + 1] = receipts.parse(receipts.read(ctx, id))
			end
			return found
		end,
		receipt = function(id: string): (any, string)
			if not string.find(id, "^%d+%-[%x-]+$") or not ctx.fs.stat(receipts.path(ctx, id)) then
				error(`not_found: there is no receipt "{id}"; "receipt list" shows the latest`, 0)
			end
			local source = receipts.read(ctx, id)
			local receipt, fault = receipts.parse(source)
			return receipt or error(`invalid: the receipt {id} {fault}`, 0), source
		end,
		verify = function(outside: { [string]: string }?): any
			return require("./verify")(ctx, outside or {})
		end,
	})
end

local function apply(ctx: Context)
	local writer = require("./writer")(ctx)
	local tasks: { Task } = {}
	local call_notes: { [string]: () -> () } = {}
	local made = 0

	local function new_id(agent: Agent): string
		local now = time.now()
		made += 1
		local salt = string.sub(hash.sha256(`{agent.id} {now} {made} {math.random()}`), 1, 6)
		return `{time.format(now, "%Y%m%d-%H%M%S%3f", true)}-{salt}`
	end

	local function complain(problem: string?)
		if problem then
			ctx.ui.notify(`{problem}; no tool runs until it can`, "error")
		end
	end

	local function open(agent: Agent, title: string, labels: any): Task
		local facts: any = {
			id = new_id(agent),
			title = entry.brief(title),
			session = agent.id,
			started = time.format(time.now()),
			labels = entry.labels(labels),
		}
		local task: Task = { id = facts.id, session = agent.id } :: any
		local receipt: any = nil
		local take_note: () -> () = function() end
		function task.close(status: string): any
			local position = table.find(tasks, task)
			if position then
				local word = entry.brief(status)
				table.remove(tasks, position)
				writer.surely(function()
					receipt = writer.issue(facts, word)
					take_note()
				end)
			end
			return receipt
		end
		table.insert(tasks, task)
		writer.now(function()
			facts.offset = chain.size(ctx)
			take_note = notes.leave(ctx, facts.id, "task", facts, false)
		end)
		return task
	end

	--- The newest task of that agent, or else of its nearest ancestor that has one.
	local function task_of(agent: Agent?): Task?
		if not agent then
			return nil
		end
		for index = #tasks, 1, -1 do
			if tasks[index].session == agent.id then
				return tasks[index]
			end
		end
		return task_of(agent.parent)
	end

	local function task_for(event: ToolEvent): Task
		local found = task_of(event.agent)
		if found then
			return found
		end
		local task = open(event.agent, `call {event.name}`, nil)
		task.call = event.id
		return task
	end

	local function labels_of(event: ToolEvent): any
		local call = { name = event.name, args = event.args, tool = event.tool, agent = event.agent }
		return ctx.serial("ledger/describe", call)
	end

	ctx.on("tools/pre-execute", function(event: ToolEvent): Decision?
		local fields = entry.begun(event, task_for(event).id, labels_of(event))
		local problem = writer.now(function()
			local take_note = notes.leave(ctx, new_id(event.agent), "call", fields, not event.tool.read_only)
			call_notes[`{event.agent.id} {event.id}`] = take_note
		end)
		if not problem then
			return nil
		end
		return { kind = "deny", reason = `{problem}; repair it, or move its folder aside to start a new one` }
	end, PATIENCE)

	ctx.on("tools/result", function(event: ToolEvent)
		local task, key = task_for(event), `{event.agent.id} {event.id}`
		local fields = entry.ended(event, task.id, labels_of(event))
		if fields.outcome ~= "denied" or call_notes[key] or writer.waiting() < MAX_WAITING then
			local problem = writer.surely(function()
				writer.append(fields)
				local take_note = call_notes[key]
				call_notes[key] = nil
				return take_note and take_note()
			end)
			complain(if fields.by == ctx.id then nil else problem)
		end
		if task.call == event.id then
			task.close(if fields.outcome == "ok" then "done" else "failed")
		end
	end, PATIENCE)

	local turns: { [string]: Task } = {}
	ctx.on("turn/start", function(event: { agent: Agent, text: string })
		local running = task_of(event.agent)
		if not running or running.call then
			turns[event.agent.id] = open(event.agent, event.text, nil)
		end
	end, PATIENCE)

	ctx.on("turn/end", function(event: { agent: Agent, outcome: Outcome })
		local task = turns[event.agent.id]
		turns[event.agent.id] = nil
		if task then
			task.close(event.outcome.status)
		end
	end, PATIENCE)

	ctx.on("session/end", function(event: { agent: Agent })
		turns[event.agent.id] = nil
		for _, task in table.clone(tasks) do
			if task.session == event.agent.id then
				task.close("cancelled")
			end
		end
	end, PATIENCE)

	provide(ctx, open)
end

local plugin: Plugin = {
	name = "ledger",
	description = "Keeps a hash-chained record of every tool call, and a receipt for each task.",
	inject = { "fs", "ui" },
	permissions = { guard = true, observe = true },
	apply = apply,
}

return plugin
