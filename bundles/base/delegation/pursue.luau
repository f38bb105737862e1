--!strict
-- One goal, from its first message to the end of that turn. It listens only for that long.

local markdown = require("../lib/markdown")
local text = require("@wrench/text")

local MAX_OUTPUT = 6000

type Terms = { check: string, goal: string, rounds: number, tokens: number, timeout: number }

type Goal = { ended: string?, status: () -> string, stop: (why: string) -> () }

--- Cached input is left out: it repeats at every step, and costs little.
local function tokens_of(agent: Agent): number
	local usage = agent.usage()
	return usage.input - usage.cached + usage.output
end

--- A command that ran ends its result with remarks in brackets, whatever its output starts with.
local function never_ran(failure: string): boolean
	local kind = string.match(failure, "^([%a_]+):")
	return (kind == "denied" or kind == "not_found" or kind == "invalid") and not string.find(failure, "\n%[.*%]$")
end

local function opening(terms: Terms): string
	return `{terms.goal}\n\nWhenever you stop, this check runs, and the work is done when it passes. `
		.. `Do not weaken it or the tests that it runs.\n{markdown.block(terms.check, "sh")}`
end

local function setback(terms: Terms, round: number, failure: string): string
	local output = if #failure > MAX_OUTPUT then `[…]{text.tail(failure, MAX_OUTPUT)}` else failure
	return `The check {markdown.code(terms.check)} failed, in round {round} of {terms.rounds}. Its output:\n`
		.. `{markdown.block(output)}\nThe goal: {terms.goal}`
end

return function(ctx: Context, agent: Agent, terms: Terms): Goal
	local start, spent, round = tokens_of(agent), 0, 0
	local halt: string? = nil
	local undos: { Undo } = {}
	local goal = {} :: Goal

	function goal.status(): string
		return `Goal: {markdown.plain(terms.goal)}\n\nCheck: {markdown.code(terms.check)}\n\n`
			.. `{markdown.plain(goal.ended or "Running")}; {round} of {terms.rounds} rounds, {spent} of {terms.tokens} tokens.`
	end

	function goal.stop(why: string)
		halt = halt or why
	end

	local function finish(verdict: string)
		if not goal.ended then
			goal.ended, spent = verdict, tokens_of(agent) - start
			for _, undo in undos do
				undo()
			end
		end
	end

	local function check(): string?
		if halt then
			return "The goal was stopped."
		end
		round += 1
		local passed, result = pcall(function()
			return ctx.tools.call("bash", { command = terms.check, timeout = terms.timeout / 1000 })
		end)
		if passed then
			ctx.ui.notify(`Goal met in round {round}: {terms.check} passes.`)
			finish("Met")
			return nil
		end
		local failure = tostring(result)
		if never_ran(failure) then
			goal.stop(`its check cannot run ({failure})`)
		elseif round >= terms.rounds then
			goal.stop(`its check still fails after round {round}`)
		end
		return setback(terms, round, failure)
	end

	-- Stopping at the next step, not by letting the turn end, gives a headless run a failing exit status.
	local function before_step(): { stop: string }?
		spent = tokens_of(agent) - start
		if spent >= terms.tokens then
			goal.stop(`its budget of {terms.tokens} tokens is spent`)
		end
		return if halt then { stop = `the goal is not met: {halt}` } else nil
	end

	local function give_up()
		finish(`Not met: {halt or "the turn ended first"}`)
	end

	local function progress(): Styled?
		return `goal {math.min(round + 1, terms.rounds)}/{terms.rounds}`
	end

	agent.send(opening(terms), { deliver = "steer" })
	undos = {
		-- Last, so that other plugins have had their say before a passing check ends the goal.
		agent.ctx.on("agent/turn-stopping", check, { order = 100, timeout = 600000 }),
		agent.ctx.on("agent/pre-step", before_step),
		agent.ctx.on("turn/end", give_up),
		agent.ctx.ui.status({ name = "goal", text = progress }),
	}
	-- A turn that cannot start, as with no model, has no turn/end.
	agent.ctx.spawn(function()
		agent.wait()
		give_up()
	end)
	return goal
end
