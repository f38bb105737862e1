--!permissions full

local WRITE = { calls = { { name = "write", args = { path = "made", content = "x" } } } }

local function run_goal(t, line, replies)
	t.script(replies)
	t.command(`/goal {line}`)
	return t.agent.wait()
end

return {
	["the turn goes on, with the check's output, until the check passes"] = function(t)
		local outcome = run_goal(t, "cat made -- make the file", { "done, I think", WRITE, "really done" })
		t.equal({ outcome.status, outcome.text }, { "done", "really done" })
		t.contains(t.requests[1].messages[1].text, "make the file")
		t.contains(t.requests[2].messages[3].text, "No such file")
		t.contains(t.command("/goal"), "Met; 2 of 10 rounds")
	end,

	["when the rounds are spent the turn is stopped, and the next turn is free"] = function(t)
		local outcome = run_goal(t, "--rounds 2 echo denied: no; false -- try", { "a", "b" })
		t.equal(outcome.status, "stopped")
		t.contains(outcome.error, "still fails after round 2")
		t.contains(t.command("/goal"), "Not met")
		t.equal(t.turn("hi", { "hello" }).status, "done")
	end,

	["the token budget stops it in the middle of a round"] = function(t)
		local costly = { calls = WRITE.calls, usage = { input = 900, output = 200 } }
		t.contains(run_goal(t, "--tokens 1000 true -- try", { costly }).error, "1000 tokens")
		t.equal(#t.requests, 1)
	end,

	["the check passes the gate, and a denial ends the goal at once"] = function(t)
		t.command("/permissions deny bash(touch *)")
		t.contains(run_goal(t, "touch made -- try", { "a" }).error, "cannot run")
		t.equal(t.ctx.fs.stat("made"), nil)
	end,

	["a check whose output reads like a denial has only failed"] = function(t)
		local outcome = run_goal(t, "test -e made || { echo denied: no; false; } -- try", { "a", WRITE, "b" })
		t.equal(outcome.status, "done")
		t.contains(t.command("/goal"), "Met; 2 of 10 rounds")
	end,

	["a running goal has a status, refuses a second, and can be stopped"] = function(t)
		local outcome = run_goal(t, "touch made -- try", {
			function()
				t.contains(t.command("/goal"), "Running")
				t.fails(function()
					t.command("/goal true -- other")
				end, "/goal stop")
				t.command("/goal stop")
				return "a"
			end,
		})
		t.contains(outcome.error, "you stopped it")
		t.equal(t.ctx.fs.stat("made"), nil)
	end,

	["cancelling the turn ends the goal"] = function(t)
		run_goal(t, "false -- try", {
			function()
				t.agent.cancel()
				return "a"
			end,
		})
		t.equal(t.turn("hi", { "hello" }).status, "done")
		t.contains(t.command("/goal stop"), "No goal")
	end,

	["a subagent's stop does not run the check"] = function(t)
		run_goal(t, "echo >> runs -- try", { { calls = { { name = "subagent", args = { prompt = "p" } } } }, "a", "b" })
		t.equal(t.read("runs"), "\n")
	end,

	["a check with -- in it goes in backticks"] = function(t)
		t.equal(run_goal(t, "`touch -- made` -- a -- b", { "a" }).status, "done")
		t.equal(t.read("made"), "")
	end,

	["a malformed line starts nothing"] = function(t)
		for line, part in
			{
				["just words"] = "then --",
				["true --"] = "then --",
				["a -- b -- c"] = "backticks",
				["--rounds 0 a -- b"] = "whole number",
				["--steps 3 a -- b"] = "no option",
			}
		do
			t.fails(function()
				t.command(`/goal {line}`)
			end, part)
		end
		t.contains(t.command("/goal"), "no goal")
	end,

	["a goal ends with its session, even in the middle of a turn"] = function(t)
		t.script({ "a" })
		t.command("/goal touch begun; sleep 600 -- try")
		repeat
			t.ctx.sleep(5)
		until t.ctx.fs.stat("begun")
		t.resume()
		t.contains(t.command("/goal"), "no goal")
	end,

	["the check's timeout is in milliseconds"] = function(t)
		t.patch('[[row]]\nid = "goal"\nconfig = { timeout = 1000 }')
		run_goal(t, "--rounds 2 test -e second || { touch second; sleep 600; } -- try", { "a", "b" })
		t.contains(t.requests[2].messages[3].text, "timed out after 1 s")
	end,
}
