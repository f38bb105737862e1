--!strict
-- Reads the line after /goal.

local text = require("@wrench/text")

export type Limits = { rounds: number, tokens: number, timeout: number }

export type Args = { check: string, goal: string, rounds: number, tokens: number, timeout: number }

local MAXIMUM: { [string]: number } = { rounds = 100, tokens = 1e12 }
local EXAMPLE = "as in /goal make test -- fix the parser"

local goal_args = {}

--- Guessing which `--` is meant could run a part of the goal as a command.
local function split(line: string): (string, string)
	local quoted, rest = string.match(line, "^`([^`]*)`%s+%-%-%s(.*)$")
	if quoted and rest then
		return quoted, rest
	end
	local check, goal = string.match(line, "^(.-)%s%-%-%s(.*)$")
	if goal and string.find(` {goal}`, "%s%-%-%s") then
		error("invalid: there is more than one ` -- `; put the check in backticks: /goal `CHECK` -- GOAL", 0)
	end
	return check or "", goal or ""
end

function goal_args.parse(line: string, defaults: Limits): Args
	local budget: { [string]: number } = { rounds = defaults.rounds, tokens = defaults.tokens }
	while true do
		local name, value, rest = string.match(line, "^%-%-(%a+)[%s=]+(%S+)%s*(.*)$")
		if not (name and value and rest) then
			break
		end
		local amount = if string.find(value, "^%d+$") then tonumber(value) else nil
		if not MAXIMUM[name] then
			error(`invalid: there is no option --{name}; there are --rounds and --tokens`, 0)
		elseif not amount or amount < 1 or amount > MAXIMUM[name] then
			error(`invalid: --{name} takes a whole number from 1 to {MAXIMUM[name]}, not "{value}"`, 0)
		end
		budget[name] = amount :: number
		line = rest
	end

	local before, after = split(line)
	local check = text.trim(before)
	local goal = text.trim(after)
	if check == "" or goal == "" then
		error(`invalid: give a check command, then --, then the goal, {EXAMPLE}`, 0)
	end
	return { check = check, goal = goal, rounds = budget.rounds, tokens = budget.tokens, timeout = defaults.timeout }
end

return goal_args
