--!strict
-- A goal lasts from its first message to the end of that turn. Each time the model stops, the check runs: one round.

local goal_args = require("./goal_args")
local markdown = require("../lib/markdown")
local text = require("@wrench/text")

local MAX_OUTPUT = 6000

type Goal = {
	agent: Agent,
	args: goal_args.Args,
	round: number,
	tokens_at_start: number,
	tokens_spent: number,
	--- Why the turn is to stop at its next step.
	stop_reason: string?,
	--- Set once the goal has ended.
	verdict: string?,
	stop_listening: Undo,
}

--- Cached input is left out: it repeats at every step, and costs little.
local function tokens_of(agent: Agent): number
	local usage = agent.usage()
	return usage.input - usage.cached + usage.output
end

local function opening_message(args: goal_args.Args): string
	return `{args.goal}\n\nWhenever you stop, this check runs, and the work is done when it passes. `
		.. `Do not weaken it or the tests that it runs.\n{markdown.block(args.check, "sh")}`
end

local function failure_message(goal: Goal, failure: string): string
	local args = goal.args
	local output = if #failure > MAX_OUTPUT then `[…]{text.tail(failure, MAX_OUTPUT)}` else failure
	return `The check {markdown.code(args.check)} failed, in round {goal.round} of {args.rounds}. Its output:\n`
		.. `{markdown.block(output)}\nThe goal: {args.goal}`
end

local function describe(goal: Goal): string
	local args = goal.args
	return `Goal: {markdown.plain(args.goal)}\n\nCheck: {markdown.code(args.check)}\n\n`
		.. `{markdown.plain(goal.verdict or "Running")}; `
		.. `{goal.round} of {args.rounds} rounds, {goal.tokens_spent} of {args.tokens} tokens.`
end

local function request_stop(goal: Goal, reason: string)
	goal.stop_reason = goal.stop_reason or reason
end

local function finish(goal: Goal, verdict: string)
	if not goal.verdict then
		goal.verdict = verdict
		goal.tokens_spent = tokens_of(goal.agent) - goal.tokens_at_start
		goal.stop_listening()
	end
end

local function give_up(goal: Goal)
	finish(goal, `Not met: {goal.stop_reason or "the turn ended first"}`)
end

local function was_refused(outcome: ToolOutcome): boolean
	if outcome.denied_by then
		return true
	end
	-- Past the gate, the tool raises if the command may not start, as where it cannot be confined. That leaves no data.
	local kind = if outcome.data == nil then string.match(outcome.text, "^([%l_]+):") else nil
	return kind == "denied" or kind == "not_found" or kind == "invalid"
end

--- Returns the message that keeps the turn going, unless the check passes.
local function run_check(ctx: Context, goal: Goal): string?
	if goal.stop_reason then
		return "The goal was stopped."
	end
	goal.round += 1
	local outcome = ctx.tools.try("bash", { command = goal.args.check, timeout = goal.args.timeout / 1000 })
	if not outcome.error then
		ctx.ui.notify(`Goal met in round {goal.round}: {goal.args.check} passes.`)
		finish(goal, "Met")
		return nil
	end
	if was_refused(outcome) then
		request_stop(goal, `its check cannot run ({outcome.text})`)
	elseif goal.round >= goal.args.rounds then
		request_stop(goal, `its check still fails after round {goal.round}`)
	end
	return failure_message(goal, outcome.text)
end

--- Stopping at the next step, not by letting the turn end, gives a headless run a failing exit status.
local function before_step(goal: Goal): { stop: string }?
	goal.tokens_spent = tokens_of(goal.agent) - goal.tokens_at_start
	if goal.tokens_spent >= goal.args.tokens then
		request_stop(goal, `its budget of {goal.args.tokens} tokens is spent`)
	end
	return if goal.stop_reason then { stop = `the goal is not met: {goal.stop_reason}` } else nil
end

local function start(agent: Agent, args: goal_args.Args): Goal
	local scope: Context, close: Undo = agent.ctx.scope()
	local goal: Goal = {
		agent = agent,
		args = args,
		round = 0,
		tokens_at_start = tokens_of(agent),
		tokens_spent = 0,
		stop_listening = close,
	}
	agent.send(opening_message(args), { deliver = "steer" })

	-- Last, so that other plugins have had their say before a passing check ends the goal.
	scope.on("agent/turn-stopping", function()
		return run_check(scope, goal)
	end, { order = 100, timeout = 600000 })
	scope.on("agent/pre-step", function()
		return before_step(goal)
	end)
	scope.on("turn/end", function()
		give_up(goal)
	end)
	scope.ui.status({
		name = "goal",
		text = function(): Styled?
			return `goal {math.min(goal.round + 1, args.rounds)}/{args.rounds}`
		end,
	})
	-- A turn that cannot start, as with no model, has no turn/end.
	scope.spawn(function()
		agent.wait()
		give_up(goal)
	end)
	return goal
end

local function run_command(line: string, agent: Agent, defaults: goal_args.Limits): string?
	local goal: Goal? = agent.state.goal
	if line == "" then
		return if goal then describe(goal) else "There is no goal. Set one with `/goal CHECK -- GOAL`."
	end
	if goal and not goal.verdict then
		if line ~= "stop" then
			error("conflict: a goal is running; end it first with /goal stop", 0)
		end
		request_stop(goal, "you stopped it")
		return "The goal stops after this step."
	end
	if line == "stop" then
		return "No goal is running."
	end
	agent.state.goal = start(agent, goal_args.parse(line, defaults))
	return nil
end

local plugin: Plugin = {
	name = "goal",
	description = "/goal, which keeps a turn going until a check passes.",
	inject = { "commands", "tools", "ui" },
	permissions = { steer = true, tools = { "bash" } },
	config = {
		type = "object",
		properties = {
			rounds = { type = "integer", minimum = 1, maximum = 100, default = 10 },
			tokens = { type = "integer", minimum = 1, default = 1000000 },
			-- The check runs in a listener, which gets ten minutes at most.
			timeout = { type = "integer", minimum = 1000, maximum = 570000, default = 570000 },
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: goal_args.Limits)
		ctx.commands.register({
			name = "goal",
			description = "Keep working until a command passes; alone, show how it stands",
			usage = "[--rounds N] [--tokens N] CHECK -- GOAL | stop",
			during_turn = { "", "stop" },
			run = function(line: string, agent: Agent): string?
				return run_command(line, agent, config)
			end,
		})
	end,
}

return plugin
