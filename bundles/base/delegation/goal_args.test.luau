local fuzz = require("../fixtures/fuzz")
local goal_args = require("./goal_args")
local text = require("@wrench/text")

local DEFAULTS = { rounds = 10, tokens = 1000, timeout = 5 }
local PIECES = { "a", "漢", " ", " ", "\n", "--", " -- ", "-", "=", "'", "%", "7" }

return {
	["any check and goal are read as they were meant, or refused; in backticks they are never refused"] = function(t)
		fuzz.run(t, 300, function()
			local check, goal = text.trim(`c{fuzz.text(PIECES, 4)}`), text.trim(`{fuzz.text(PIECES, 4)}g`)
			local rounds = math.random(100)
			local option = `--rounds{fuzz.pick({ " ", "=" })}{rounds}`
			local meant = { check = check, goal = goal, rounds = rounds, tokens = 1000, timeout = 5 }
			t.equal(goal_args.parse(`{option} \`{check}\` -- {goal}`, DEFAULTS), meant)
			local ok, read = fuzz.attempt(goal_args.parse, `{option} {check} -- {goal}`, DEFAULTS)
			t.equal(if ok then read else meant, meant)
		end)
	end,

	["any line is refused, or gives a check, a goal and budgets within their limits"] = function(t)
		local pieces = { "--rounds ", "--tokens=", "--timeout ", "0", "1e9", "999999999", "`", table.unpack(PIECES) }
		fuzz.run(t, 300, function()
			local line = `{fuzz.text(pieces, 5)} c -- {fuzz.text(pieces, 3)}`
			local ok, read = fuzz.attempt(goal_args.parse, line, DEFAULTS)
			if ok then
				assert(read.check ~= "" and read.goal ~= "" and read.timeout == 5, line)
				assert(read.rounds >= 1 and read.rounds <= 100 and read.tokens >= 1 and read.tokens <= 1e12, line)
			end
		end)
	end,

	["two `--` that share a space are not guessed between"] = function(t)
		t.fails(function()
			goal_args.parse("cargo test -- -- fix it", DEFAULTS)
		end, "more than one")
	end,
}
