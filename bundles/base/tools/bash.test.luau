--!permissions full

local function bash(t, command, args)
	args = args or {}
	args.command = command
	return t.call("bash", args)
end

local function failure(t, command, part, args)
	return t.fails(function()
		bash(t, command, args)
	end, part)
end

--- A lock is free again exactly when all that held it have ended.
local function released(t, seconds)
	return t.ctx.exec.run({ "flock", "-w", tostring(seconds), "held", "true" }).code == 0
end

local HOLD = "exec 9>held; flock 9;"

return {
	["stdout and stderr come in order, from the workspace"] = function(t)
		local output, data = bash(t, "echo one; echo two >&2; pwd")
		t.equal(output, `one\ntwo\n{t.ctx.paths.workspace}`)
		t.equal({ data.code, data.error }, { 0, false })
		t.equal(bash(t, "true"), "[no output]")
	end,

	["a non-zero exit is a failure that keeps the output and the code"] = function(t)
		t.turn("go", { { calls = { { name = "bash", args = { command = "echo so far; exit 3" } } } }, "done" })
		local result = t.agent.messages(-2)[1]
		t.equal({ result.text, result.error, result.data.code }, { "so far\n[exit code 3]", true, 3 })
		failure(t, "kill -KILL $$", "signal 9")
	end,

	["a background child does not hold the call, and lasts until the session ends"] = function(t)
		for _, start in { "sleep 600", "setsid sleep 600" } do
			local output = bash(t, `{HOLD} {start} & echo hi`)
			t.contains(output, "hi\n")
			t.contains(output, "still running")
			t.equal(released(t, 0), false)
			t.resume()
			t.equal(released(t, 10), true)
		end
	end,

	["a timeout keeps the output, and kills all that was started"] = function(t)
		local command = `{HOLD} trap "" TERM; echo so far; setsid sleep 600 & sleep 600`
		t.contains(failure(t, command, "timed out after 1 s", { timeout = 1 }), "so far")
		t.equal(released(t, 10), true)
	end,

	["a timeout out of range names the unit and the maximum"] = function(t)
		failure(t, "true", "seconds, above 0 and at most 3600", { timeout = 7200 })
		failure(t, "true", "above 0", { timeout = 0 })
	end,

	["nothing waits for input, a terminal or an editor"] = function(t)
		t.equal(bash(t, "cat"), "[no output]")
		failure(t, "read x </dev/tty", "/dev/tty")
		local git = "git -c user.name=a -c user.email=a@example.com -c core.editor='sleep 600'"
		failure(t, `git init -q && {git} commit --allow-empty`, "empty commit message")
	end,

	["large output keeps its head and tail, and names a file with the rest"] = function(t)
		local output, data = bash(t, "echo first; yes | head -c 100M; echo last")
		assert(#output < 31000, "the output is not bounded")
		t.equal(output:sub(1, 6), "first\n")
		t.contains(output, "last\n")
		t.contains(output, data.spill)
		t.contains(t.call("read", { path = data.spill, limit = 1 }), "1|first")
	end,

	["the file with the rest of a large output is private"] = function(t)
		local _, data = bash(t, "yes | head -c 100K")
		t.equal(bash(t, `stat -c %a '{data.spill}' "$(dirname '{data.spill}')"`), "600\n700")
	end,

	["terminal escapes and broken bytes become plain text"] = function(t)
		t.equal(bash(t, [[printf '\033[?1049h\033[31mred\033[0m \377']]), `red {utf8.char(0xFFFD)}`)
	end,

	["a provider's key does not reach a command"] = function(t)
		t.setenv("DEEPSEEK_API_KEY", "a-dummy-provider-key")
		t.lacks(bash(t, "env"), "DEEPSEEK_API_KEY")
	end,

	["a secret for a child is in its environment, and not in its arguments or its parent's"] = function(t)
		local script = 'echo "$TOKEN"; cat /proc/$$/cmdline /proc/$PPID/cmdline | grep -acF "$TOKEN"'
		for _, mode in { "full", "workspace" } do
			t.agent.set_permissions(mode)
			t.answer("once")
			t.equal(t.ctx.exec.run(script, { env = { TOKEN = "a-dummy-secret" } }).stdout, "a-dummy-secret\n0\n")
		end
	end,

	["asking to leave a sandbox that is not there is no error"] = function(t)
		t.equal(bash(t, "echo hi", { unconfined = "to be safe" }), "hi")
		t.equal(#t.approvals, 0)
		t.lacks(failure(t, "echo Permission denied; false", "exit code 1"), "sandbox")
	end,

	["what the sandbox stops says how to ask, and runs once the user agrees"] = function(t)
		t.agent.set_permissions("workspace")
		local marker = `{t.ctx.paths.wrench_home}/marker`
		local confined = t.ctx.app.confined()
		failure(t, `touch {marker}`, if confined then "`unconfined`" else "denied", { unconfined = "" })
		t.equal(#t.approvals, if confined then 0 else 1)
		t.equal(t.ctx.fs.stat(marker), nil)

		t.answer("once")
		bash(t, `touch {marker}`, { unconfined = "it is outside the workspace" })
		t.equal(t.approvals[#t.approvals].kind, "command")
		t.equal(t.read(marker), "")
	end,

	["in read-only mode the model is not sent to ask for what cannot be given"] = function(t)
		t.agent.set_permissions("read-only")
		local message =
			failure(t, "touch marker", if t.ctx.app.confined() then "permissions are read-only" else "denied")
		t.lacks(message, "`unconfined`")
		t.equal(t.ctx.fs.stat("marker"), nil)
	end,

	["an ordinary failure is not blamed on the sandbox"] = function(t)
		t.agent.set_permissions("workspace")
		t.answer("once")
		t.lacks(failure(t, "ls none", "exit code"), "sandbox")
	end,

	["other agents' arguments are understood, with their timeouts in milliseconds"] = function(t)
		local seen = {}
		t.ctx.on("tools/pre-execute", function(event)
			table.insert(seen, event.args)
		end)
		t.contains(t.call("bash", { command = "true", timeout = 120000, description = "Do it" }), "taken as 120 s")
		t.call("bash", { cmd = "true", timeout_ms = 90000 })
		t.equal(seen, { { command = "true", timeout = 120 }, { command = "true", timeout = 90 } })
	end,
}
