--!strict
-- Keeps a long session within the model's window. What runs only now and then is loaded when it is needed.

local silence = require("./silence")

--- The longest that a listener may take: it may wait for a summary.
local PATIENCE = 600000
--- After a compaction that left the window full, the share of it that must fill before the next.
local REGROWTH = 0.1
local EFFORTS = { "default", "off", "minimal", "low", "medium", "high", "xhigh", "max" }

type Config = { compact_at: number, auto_compact: boolean, spill_bytes: number, nudge_after: number, status: boolean }

local function add_spill(ctx: Context, limit: number)
	-- Late, so that the file holds the result as other plugins have rewritten it.
	ctx.on("tools/post-execute", function(event: ToolEvent): any
		local result = event.text or ""
		if #result <= limit or event.caller ~= "model" then
			return nil
		end
		local spill = require("./spill")
		return { text = spill.shorten(ctx, result, spill.PREVIEW) }
	end, { order = 1000 })
end

local function add_compaction(ctx: Context, config: Config)
	local began: { [string]: number } = {}
	local not_before: { [string]: number } = {}

	local function hold_off(agent: Agent)
		local usage = agent.usage()
		not_before[agent.id] = usage.context + usage.context_window * REGROWTH
	end

	ctx.on("turn/start", function(event: { agent: Agent, seq: number })
		began[event.agent.id] = event.seq
	end)
	ctx.on("session/end", function(event: { agent: Agent })
		began[event.agent.id], not_before[event.agent.id] = nil, nil
	end)

	ctx.commands.register({
		name = "compact",
		description = "Replace older history with a summary",
		usage = "[FOCUS]",
		run = function(focus: string, agent: Agent): string?
			return require("./compact").on_request(ctx, agent, focus)
		end,
	})
	if not config.auto_compact then
		return
	end

	-- Early, so that keyed context which a compaction takes away is added again in the same step.
	ctx.on("agent/pre-step", function(event: { agent: Agent })
		local agent = event.agent
		local id, usage = agent.id, agent.usage()
		if usage.context < usage.context_window * config.compact_at then
			not_before[id] = nil
		elseif usage.context >= (not_before[id] or 0) then
			require("./compact").when_full(ctx, agent, began[id])
			hold_off(agent)
		end
	end, { order = -1000, timeout = PATIENCE })

	ctx.on("llm/error", function(event: { agent: Agent, kind: string }): any
		if event.kind ~= "overflow" and event.kind ~= "too_large" then
			return nil
		end
		local gained = require("./compact").after_refusal(ctx, event.agent, event.kind, began[event.agent.id])
		hold_off(event.agent)
		return if gained then { retry = true } else nil
	end, { timeout = PATIENCE })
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
		run = function(_: string, agent: Agent): string?
			return require("./report")(agent)
		end,
	})
	ctx.commands.register({
		name = "effort",
		description = "Show or set how hard the model reasons",
		usage = "[LEVEL]",
		run = effort,
		complete = function(): { string }
			return EFFORTS
		end,
	})
end

local function add_status(ctx: Context)
	for index, name in { "model", "mode", "permissions", "context", "tokens", "cache", "cost" } do
		ctx.ui.status({
			name = name,
			order = index * 10,
			text = function(agent: Agent): Styled?
				return require("./status")[name](agent)
			end,
		})
	end
end

local plugin: Plugin = {
	name = "context",
	description = "Compaction, spilled results, the status line, /compact, /context and /effort.",
	inject = { "commands", "fs", "llm", "ui" },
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
		silence.watch(ctx)
		if config.nudge_after > 0 then
			require("./nudge")(ctx, config.nudge_after)
		end
		if config.status then
			add_status(ctx)
		end
	end,
}

return plugin
