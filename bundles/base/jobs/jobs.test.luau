--!permissions full

local AWAIT_GO = "until [ -e go ]; do sleep 0.01; done"

local function start(t, command)
	local _, data = t.call("job_start", { command = command })
	return data.id
end

local function job(t, action, id, timeout)
	return (t.call("job", { action = action, id = id, timeout = timeout }))
end

local function await_end(t)
	t.ctx.timeout(20000, function()
		while t.command("/jobs"):find("running") do
			t.ctx.sleep(5)
		end
	end)
end

local function last_heard(t)
	local messages = t.requests[#t.requests].messages
	return `{messages[#messages - 1].text}\n{messages[#messages].text}`
end

return {
	["each read gives what is new, and wait gives the exit code"] = function(t)
		local id = start(t, `echo one; {AWAIT_GO}; echo two >&2; exit 3`)
		t.equal(job(t, "output", id, 20), "one\n[job 1: still running]")
		t.equal(job(t, "wait", id, 0), "[no new output]\n[job 1: still running]")
		t.contains(job(t, "list"), "1  running  echo one")
		t.write("go", "")
		t.equal(job(t, "wait", id), "two\n[job 1: exit code 3]")
	end,

	["a job has bash's environment, and no input"] = function(t)
		local line = "cat; env -u WRENCH_JOB | sort"
		t.equal(job(t, "wait", start(t, line)), `{t.call("bash", { command = line })}\n[job 1: exit code 0]`)
	end,

	["output is bounded, and keeps its start and its end"] = function(t)
		local output = job(t, "wait", start(t, "seq 200000"))
		t.equal({ #output < 31000, output:sub(1, 4) }, { true, "1\n2\n" })
		t.contains(output, "200000\n")
	end,

	["a character that comes in two parts stays whole"] = function(t)
		local id = start(t, `printf 'a\\303'; {AWAIT_GO}; printf '\\251'`)
		t.equal(job(t, "output", id, 20), "a\n[job 1: still running]")
		t.write("go", "")
		t.equal(job(t, "wait", id), "é\n[job 1: exit code 0]")
	end,

	["an end during a turn is reported in that turn"] = function(t)
		start(t, AWAIT_GO)
		local outcome = t.turn("go", {
			function()
				t.write("go", "")
				await_end(t)
				return "bye"
			end,
			"noted",
		})
		t.equal(outcome.text, "noted")
		t.contains(last_heard(t), "job 1 has ended (exit code 0)")
	end,

	["an end between turns tells the user, and waits for the next turn"] = function(t)
		start(t, "false")
		await_end(t)
		t.contains(table.concat(t.shown, "\n"), "job 1 has ended (exit code 1)")
		t.equal({ t.agent.busy, #t.requests }, { false, 0 })
		t.turn("hi", { "hello" })
		t.contains(last_heard(t), "job 1 has ended")
	end,

	["with wake, an end between turns starts one"] = function(t)
		t.patch('[[row]]\nid = "jobs"\nconfig = { wake = true }')
		t.script({ "noted" })
		start(t, "true")
		await_end(t)
		t.equal(t.agent.wait().text, "noted")
	end,

	["an end that wait or kill reported is not reported again"] = function(t)
		job(t, "wait", start(t, "sleep 0.2"))
		t.contains(job(t, "kill", start(t, "sleep 600")), "signal")
		t.turn("hi", { "hello" })
		t.equal(#t.agent.messages(), 2)
	end,

	["the user can kill a job, and the agent hears of it"] = function(t)
		start(t, "sleep 600")
		t.contains(t.command("/jobs kill 1"), "ended by signal")
		t.turn("hi", { "hello" })
		t.contains(last_heard(t), "The user killed background job 1")
		t.fails(function()
			t.command("/jobs kill")
		end, "/jobs kill ID")
	end,

	["jobs end with the session"] = function(t)
		job(t, "output", start(t, "exec 9>held; flock 9; echo held; sleep 600"), 20)
		t.resume()
		t.equal(t.ctx.exec.run({ "flock", "-w", "20", "held", "true" }).code, 0)
		t.fails(function()
			job(t, "output", 1)
		end, "there is no job 1")
	end,

	["a job's grandchild that ignores TERM ends with the job, and with the session"] = function(t)
		local stubborn = [[sh -c 'trap "" TERM; exec 9>held; flock 9; echo held; sleep 600' & wait]]
		for _, ending in { "kill", "resume" } do
			local id = start(t, stubborn)
			t.contains(job(t, "output", id, 20), "held")
			t.equal(t.ctx.exec.run({ "flock", "-n", "held", "true" }).code, 1)
			if ending == "kill" then
				job(t, "kill", id)
			else
				t.resume()
			end
			t.equal(t.ctx.exec.run({ "flock", "-w", "20", "held", "true" }).code, 0)
		end
	end,

	["only sixteen run at once"] = function(t)
		for _ = 1, 16 do
			start(t, "sleep 600")
		end
		t.fails(function()
			start(t, "true")
		end, "limit: 16 jobs")
	end,

	["the agent is not told that the user killed a job that had ended"] = function(t)
		job(t, "wait", start(t, "true"))
		t.fails(function()
			t.command("/jobs kill 1")
		end, "has ended already")
		t.turn("hi", { "hello" })
		for _, message in t.agent.messages() do
			t.lacks(message.text, "killed")
		end
	end,
}
