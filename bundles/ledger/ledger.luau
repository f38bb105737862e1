--!strict
-- Records each call from `tools/result`, groups calls into tasks, and denies calls that it could not record.
-- The files are under {data}, the one place that can be written in read-only mode too.

local entry = require("./entry")
local intents = require("./intents")
local ledger_writer = require("./writer")
local service = require("./service")
local task_list = require("./tasks")

--- Longer than the writer may take.
local LISTENER_OPTIONS: { order: number?, timeout: number? } = { timeout = 40000 }
--- While the ledger cannot be written, denials beyond this many are not kept for later.
local MAX_QUEUED = 1000

local function apply(ctx: Context)
	local writer = ledger_writer.new(ctx)
	local tasks = task_list.new(ctx, writer)
	-- Not in `agent.state`: a queued job may record a call, and clear its intent, after the agent has closed.
	local call_intents: { [string]: () -> () } = {}

	local function task_for(event: ToolEvent): task_list.Task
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
		local problem = writer.run(function()
			local clear_intent = intents.record(ctx, intents.new_id(), "call", fields, not event.tool.read_only)
			call_intents[`{event.agent.id} {event.id}`] = clear_intent
		end)
		if not problem then
			return nil
		end
		return { kind = "deny", reason = `{problem}; repair it, or move its folder aside to start a new one` }
	end, LISTENER_OPTIONS)

	ctx.on("tools/result", function(event: ToolEvent)
		local task = task_for(event)
		local key = `{event.agent.id} {event.id}`
		local fields = entry.ended(event, task.id, labels_of(event))
		if fields.outcome ~= "denied" or call_intents[key] or writer.queued() < MAX_QUEUED then
			local problem = writer.enqueue(function()
				writer.append(fields)
				local clear_intent = call_intents[key]
				call_intents[key] = nil
				if clear_intent then
					clear_intent()
				end
			end)
			if problem and fields.by ~= ctx.id then
				ctx.ui.notify(`{problem}; no tool runs until it can`, "error")
			end
		end
		if task.call == event.id then
			task.close(if fields.outcome == "ok" then "done" else "failed")
		end
	end, LISTENER_OPTIONS)

	ctx.on("turn/start", function(event: TurnStart)
		local running = tasks.of(event.agent)
		if not running or running.call then
			event.agent.state.turn_task = tasks.open(event.agent, event.text, nil)
		end
	end, LISTENER_OPTIONS)

	ctx.on("turn/end", function(event: TurnEnd)
		local task: task_list.Task? = event.agent.state.turn_task
		event.agent.state.turn_task = nil
		if task then
			task.close(event.outcome.status)
		end
	end, LISTENER_OPTIONS)

	ctx.on("session/end", function(event: SessionEnd)
		tasks.cancel(function(task: task_list.Task): boolean
			return task.session == event.agent.id
		end)
	end, LISTENER_OPTIONS)

	ctx.provide("ledger", function(consumer: Consumer)
		return service.new(ctx, tasks, consumer)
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
