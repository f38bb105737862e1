--!strict
-- Records each call from `tools/result`, groups calls into tasks, and denies calls that it could not record.
-- The files are under {data}, the one place that can be written in read-only mode too.

local entry = require("./entry")
local notes = require("./notes")
local service = require("./service")

--- Longer than the writer may take.
local PATIENCE: { order: number?, timeout: number? } = { timeout = 40000 }
--- While the ledger cannot be written, denials beyond this many are not kept for later.
local MAX_WAITING = 1000

local function apply(ctx: Context)
	local writer = require("./writer")(ctx)
	local tasks = require("./tasks")(ctx, writer)
	local call_notes: { [string]: () -> () } = {}

	local function task_for(event: ToolEvent): any
		local found = tasks.of(event.agent)
		if found then
			return found
		end
		local task = tasks.open(event.agent, `call {event.name}`, nil)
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
			local take_note = notes.leave(ctx, notes.new_id(event.agent), "call", fields, not event.tool.read_only)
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
			if problem and fields.by ~= ctx.id then
				ctx.ui.notify(`{problem}; no tool runs until it can`, "error")
			end
		end
		if task.call == event.id then
			task.close(if fields.outcome == "ok" then "done" else "failed")
		end
	end, PATIENCE)

	local turns: { [string]: any } = {}
	ctx.on("turn/start", function(event: { agent: Agent, text: string })
		local running = tasks.of(event.agent)
		if not running or running.call then
			turns[event.agent.id] = tasks.open(event.agent, event.text, nil)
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
		tasks.cancel(function(task: any): boolean
			return task.session == event.agent.id
		end)
	end, PATIENCE)

	ctx.provide("ledger", function(consumer: Consumer)
		return service(ctx, tasks, consumer)
	end)
end

local plugin: Plugin = {
	name = "ledger",
	description = "Keeps a hash-chained record of every tool call, and a receipt for each task.",
	inject = { "fs", "ui" },
	permissions = { guard = true, observe = true },
	apply = apply,
}

return plugin
