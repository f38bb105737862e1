--!strict
-- Keeps a long session within the model's window.

local circles = require("./circles")
local compact = require("./compact")
local empty_reply = require("./empty_reply")
local repeated_failures = require("./repeated_failures")
local spill = require("./spill")
local status = require("./status")
local text_calls = require("./text_calls")
local usage_report = require("./usage_report")

--- The longest that a listener may take: it may wait for a summary.
local SUMMARY_TIMEOUT = 600000
--- After a compaction that left the window full, the share of it that must fill before the next.
local REGROWTH = 0.1
local EFFORTS = { "default", "off", "minimal", "low", "medium", "high", "xhigh", "max" }

type Config = { compact_at: number, auto_compact: boolean, spill_bytes: number, nudge_after: number, status: boolean }

local function add_spill(ctx: Context, limit: number)
	-- Late, so that the file holds the result as other plugins have rewritten it.
	ctx.on("tools/post-execute", function(event: ToolEvent): { text: string }?
		local result = event.text or ""
		if #result <= limit or event.caller ~= "model" then
			return nil
		end
		return { text = spill.shorten(ctx, result, spill.PREVIEW) }
	end, { order = 1000 })
end

local function postpone_compaction(agent: Agent)
	local usage = agent.usage()
	agent.state.next_compaction_at = usage.context + usage.context_window * REGROWTH
end

local function add_compaction(ctx: Context, config: Config)
	ctx.on("turn/start", function(event: TurnStart)
		event.agent.state.turn_start = event.seq
	end)

	ctx.commands.register({
		name = "compact",
		description = "Replace older history with a summary",
		usage = "[FOCUS]",
		run = function(focus: string, agent: Agent): string?
			return compact.on_request(ctx, agent, focus)
		end,
	})
	if not config.auto_compact then
		return
	end

	-- Early, so that keyed context which a compaction takes away is added again in the same step.
	ctx.on("agent/pre-step", function(event: PreStep)
		local agent = event.agent
		local usage = agent.usage()
		if usage.context < usage.context_window * config.compact_at then
			agent.state.next_compaction_at = nil
		elseif usage.context >= (agent.state.next_compaction_at or 0) then
			compact.when_full(ctx, agent, agent.state.turn_start)
			postpone_compaction(agent)
		end
	end, { order = -1000, timeout = SUMMARY_TIMEOUT })

	ctx.on("llm/error", function(event: LlmError): { retry: boolean }?
		if event.kind ~= "overflow" and event.kind ~= "too_large" then
			return nil
		end
		local gained = compact.after_refusal(ctx, event.agent, event.kind, event.agent.state.turn_start)
		postpone_compaction(event.agent)
		return if gained then { retry = true } else nil
	end, { timeout = SUMMARY_TIMEOUT })
end

local function effort(line: string, agent: Agent): string?
	if line ~= "" then
		if not table.find(EFFORTS, line) then
			error(`invalid: "{line}" is not a level of effort; use one of {table.concat(EFFORTS, ", ")}`, 0)
		end
		agent.set_effort(if line == "default" then nil else line)
	end
	return `Reasoning effort is {agent.effort or "the model's default"}.`
end

local function add_commands(ctx: Context)
	ctx.commands.register({
		name = "context",
		description = "Show what fills the model's window",
		during_turn = true,
		run = function(_: string, agent: Agent): string?
			return usage_report(agent)
		end,
	})
	ctx.commands.register({
		name = "effort",
		description = "Show or set how hard the model reasons",
		usage = "[LEVEL]",
		during_turn = { "" },
		run = effort,
		complete = function(): { string }
			return EFFORTS
		end,
	})
end

local plugin: Plugin = {
	name = "context",
	description = "Compaction, spilled results, the status line, /compact, /context and /effort.",
	inject = { "commands", "fs", "llm", "session", "tools", "ui" },
	permissions = { steer = true },
	config = {
		type = "object",
		properties = {
			auto_compact = { type = "boolean", default = true },
			compact_at = { type = "number", minimum = 0.1, maximum = 1, default = 0.8 },
			-- Above a page of `read`, or paging through a spilled result would spill again.
			spill_bytes = { type = "integer", minimum = 55000, default = 60000 },
			nudge_after = { type = "integer", minimum = 0, default = 3 },
			status = { type = "boolean", default = true },
		},
	},
	apply = function(ctx: Context, config: Config)
		add_spill(ctx, config.spill_bytes)
		add_compaction(ctx, config)
		add_commands(ctx)
		empty_reply.watch(ctx)
		text_calls.watch(ctx)
		if config.nudge_after > 0 then
			repeated_failures.watch(ctx, config.nudge_after)
			circles.watch(ctx, config.nudge_after)
		end
		if config.status then
			status.register(ctx)
		end
	end,
}

return plugin
