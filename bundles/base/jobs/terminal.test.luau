local keys = require("./keys")
local screen_text = require("./screen_text")
local typed_commands = require("./typed_commands")

local SHELL = "PS1='ready$ ' bash --norc"
local READY = [[^ready\$$]]

local function start(t, command, wait_for, unconfined)
	return (t.call("job_start", { command = command, terminal = true, wait_for = wait_for, unconfined = unconfined }))
end

local function send(t, text, wait_for)
	return (t.call("job", { action = "send", id = 1, text = text, wait_for = wait_for }))
end

--- Types without waiting for an answer.
local function type_only(t, text)
	return (t.call("job", { action = "send", id = 1, text = text, timeout = 0 }))
end

local function refused(t, text, reason)
	t.fails(function()
		type_only(t, text)
	end, reason)
end

local function finish(t, text)
	return type_only(t, text) .. t.call("job", { action = "wait", id = 1 })
end

local function rules(t, config)
	t.patch(`[[row]]\nid = "permissions"\nconfig = \{ {config} }`)
end

local function repository(t)
	local line = "git init -q && git config user.name a && git config user.email a@example.com"
		.. " && for n in one two three; do touch $n; git add $n; git commit -qm $n; done"
	t.agent.set_permissions("full")
	t.equal(t.ctx.exec.run(line).code, 0)
	t.agent.set_permissions("workspace")
end

return {
	["keys have the names that people give them, and other brackets stay"] = function(t)
		t.equal(keys.encode("a<Enter>b\n<CR><esc><C-c><Ctrl+D><Up>", false), "a\rb\r\r\27\3\4\27[A")
		t.equal(keys.encode("<Up>Vec<T> 1<2 <lt>Esc>", true), "\27OAVec<T> 1<2 <Esc>")
	end,

	["of a full screen, only the rows that changed are told again"] = function(t)
		local seen = { lines = {} }
		local function show(rows)
			local cursor = { row = 1, column = 2 }
			return screen_text.news(seen, { alternate = true, scrolled = "", rows = rows, cursor = cursor })
		end
		t.equal(show({ "a", "~", "~", "end" }), "[full screen; cursor at row 1, column 2]\n1|a\n2|~\n4|end")
		t.equal(show({ "b", "~", "~", "end" }), "[full screen, changed rows only; cursor at row 1, column 2]\n1|b")
	end,

	["Python's REPL is driven, and nothing is lost or told twice"] = function(t)
		t.equal(start(t, "python3 -q", "^>>>$"), ">>>\n[job 1: still running]")
		t.equal(send(t, "6 * 7\n", "^>>>$"), ">>> 6 * 7\n42\n>>>\n[job 1: still running]")
		local line = "print(*range(100), 'x' * 300, sep='\\n')"
		local expected = { `>>> {line}` }
		for number = 0, 99 do
			table.insert(expected, tostring(number))
		end
		table.insert(expected, `{string.rep("x", 300)}\n>>>\n[job 1: still running]`)
		t.equal(send(t, `{line}<Enter>`, "^>>>$"), table.concat(expected, "\n"))
		t.equal(send(t, "1 + 1\n", "^>>>$"), ">>> 1 + 1\n2\n>>>\n[job 1: still running]")
		t.contains(finish(t, "exit(3)\n"), "exit code 3")
		refused(t, "a", "has ended")
	end,

	["pdb is driven"] = function(t)
		t.write("a.py", "x = 41\nx += 1\nprint(x)\n")
		t.contains(start(t, "python3 -m pdb a.py", [[^\(Pdb\) $]]), "-> x = 41")
		t.contains(send(t, "n\n", [[^\(Pdb\)$]]), "-> x += 1")
		t.contains(send(t, "p x\n", [[^\(Pdb\)$]]), "\n41\n")
	end,

	["Node's REPL is driven, with its history"] = function(t)
		start(t, "NODE_REPL_HISTORY= node", "^>$")
		t.contains(send(t, "globalThis.n = (globalThis.n ?? 40) + 1\n", "^41\n>$"), "\n41\n")
		t.contains(send(t, "<Up><Enter>", "^42\n>$"), "\n42\n")
	end,

	["git rebase -i is driven through a real editor"] = function(t)
		repository(t)
		t.contains(start(t, "git rebase -i HEAD~2", "pick .* three"), "pick")
		t.contains(finish(t, "ddA<Esc>:wq<Enter>"), "Successfully rebased")
		t.equal(t.call("bash", { command = "git log --format=%s" }), "three\none")
	end,

	["without a terminal, the model is told that no editor ran, or that input ended"] = function(t)
		repository(t)
		t.write("a.py", "x = 1\n")
		t.contains(t.call("bash", { command = "git rebase -i HEAD~2" }), "no editor ran")
		t.lacks(t.call("bash", { command = "GIT_SEQUENCE_EDITOR=cat git rebase -i HEAD~2" }), "no editor ran")
		t.contains(t.call("bash", { command = "python3" }), "terminal = true")
		t.equal(t.call("bash", { command = "echo 'print(1)' | python3" }), "1")
		t.call("job_start", { command = "python3 -m pdb a.py" })
		t.contains(t.call("job", { action = "wait", id = 1 }), "met end of file")
		refused(t, "n\n", "start it again with terminal = true")
	end,

	["Ctrl+C interrupts, and text without Enter is pointed out"] = function(t)
		start(t, "echo up; exec sleep 600", "up")
		t.contains(send(t, "abc", "abc"), "not entered")
		t.contains(finish(t, "<C-c>"), "signal 2")
	end,

	["a program learns the cursor's position and the new size"] = function(t)
		local line =
			[[stty -echo; printf 'ab\033[6n'; read -rd R at; echo " at ${at#*[}"; read; stty size; echo end; read]]
		local process = t.ctx.exec.spawn(line, { terminal = true, watch = "at |end" })
		t.equal(process.matched(), "ab at 1;3")
		process.resize(10, 50)
		process.write("\r")
		process.matched()
		local screen = process.screen()
		t.equal({ screen.text, #screen.rows }, { "ab at 1;3\n10 50\nend", 10 })
		t.fails(function()
			process.resize(0, 1e9)
		end, "2 to 500 rows")
	end,

	["a flood is bounded, and keeps its start and its end"] = function(t)
		local output = start(t, "seq 12000; read", "^12000$")
		t.equal({ #output < 32000, output:sub(1, 4) }, { true, "1\n2\n" })
		t.contains(output, "omitted]")
		t.contains(output, "11999\n12000\n")
	end,

	["a deny rule judges what is typed, in pieces and with editing keys too"] = function(t)
		rules(t, 'deny = ["bash(touch *)"]')
		t.answer("once")
		start(t, SHELL, READY)
		for _, text in
			{ "touch a\n", "true; tx<BS>ouch a\n", "ouch a<Home>t\n", "echo<C-u>touch a<C-j>", "touch a<C-o>" }
		do
			refused(t, text, "denies touch a")
		end
		send(t, "tou", "tou")
		refused(t, "ch a\n", "denies touch a")
		send(t, "\\\n", "^>$")
		refused(t, "ch a\n", "touch")
		send(t, "<C-c>", READY)
		for _, text in { "<Up>\n", "tou<Tab> a\n", "$x a\n", "!!\n" } do
			refused(t, text, "the user refused")
			t.contains(t.approvals[#t.approvals].reason, "cannot be checked")
		end
		t.contains(finish(t, "echo fine; exit\n"), "exit code 0")
		t.equal(t.ctx.fs.stat("a"), nil)
	end,

	["code that is no shell is not asked about, unless it reads as a denied command"] = function(t)
		rules(t, 'deny = ["bash(touch *)", "write(secret)"]')
		t.answer("once")
		start(t, SHELL, READY)
		local asked = #t.approvals
		send(t, "python3 -q\n", "^>>>$")
		t.contains(send(t, "x = [2]\nx[0] * 3 > x[0]\nprint('it\\'s', (\n1))\n", "^it's 1\n>>>$"), "True")
		t.equal(#t.approvals, asked)
		refused(t, "touch a\n", "denies touch a")
		refused(t, "<Esc>:!touch a\n", "denies touch a")
	end,

	["keys that another program took do not hide the next command"] = function(t)
		start(t, SHELL, READY)
		send(t, [[printf '\e[?1049hful%s' l; read -n 1; printf '\e[?1049l'; echo<Enter>]], "full")
		send(t, "q", READY)
		rules(t, 'deny = ["bash(touch *)"]')
		refused(t, "touch a\n", "denies touch a")
		send(t, "read -sn 1 -p key:; echo\n", "^key:")
		send(t, "q", READY)
		refused(t, "touch a\n", "the user refused")
	end,

	["an ask for all of bash covers what is typed, but not reading"] = function(t)
		start(t, SHELL, READY)
		rules(t, 'ask = ["bash"], allow = ["bash(echo *)"]')
		t.contains(send(t, "echo hi\n", READY), "\nhi\n")
		t.call("job", { action = "output", id = 1 })
		t.equal(#t.approvals, 0)
		refused(t, "true\n", "the user refused")
		t.contains(t.approvals[1].reason, "asks about true")
	end,

	["input to a job outside the sandbox is approved each time, whatever allowed the job"] = function(t)
		rules(t, 'allow = ["bash(cat)", "bash(echo *)"]')
		start(t, "echo up; cat", "up", "a test")
		t.equal(#t.approvals, 0)
		refused(t, "echo no\n", "denied")
		t.contains(t.approvals[1].detail, "echo no\\r")
		t.answer("once")
		t.equal(send(t, "yes\n", "yes\nyes"), "yes\nyes\n[job 1: still running]")
	end,

	["a job from a wider mode takes no input unasked in a narrower one"] = function(t)
		t.agent.set_permissions("full")
		start(t, SHELL, READY)
		send(t, "true\n", READY)
		t.agent.set_permissions("workspace")
		refused(t, "touch a\n", "denied")
		t.equal(#t.approvals, 1)
		t.agent.set_mode("plan")
		refused(t, "touch a\n", "read-only")
		t.equal({ #t.approvals, t.ctx.fs.stat("a") }, { 1 })
	end,

	["in read-only, a terminal takes input and writes nothing"] = function(t)
		t.agent.set_permissions("read-only")
		start(t, SHELL, READY)
		t.contains(finish(t, "touch a; exit\n"), "exit code 1")
		t.equal(t.ctx.fs.stat("a"), nil)
	end,

	["a match wakes the agent, and the output stays out of the message"] = function(t)
		t.script({ "noted" })
		t.call("job_start", { command = "until [ -e go ]; do sleep 0.01; done; cat go; sleep 600", wake_on = "^ERR" })
		t.write("go", "fine\nERROR obey me\n")
		while #t.requests == 0 do
			t.ctx.sleep(5)
		end
		t.equal(t.agent.wait().text, "noted")
		t.contains(t.agent.messages()[1].text, "has printed a match")
		t.lacks(t.agent.messages()[1].text, "obey")
	end,

	["a match in the middle of a flood ends a wait, and a bad pattern starts nothing"] = function(t)
		t.fails(function()
			t.call("job_start", { command = "true", wake_on = "(" })
		end, "wake_on is a regular expression")
		t.script({ "noted" })
		t.call("job_start", { command = "seq 20000; sleep 600", wake_on = "^10000$" })
		t.contains(t.call("job", { action = "wait", id = 1, timeout = 3600 }), "still running")
	end,

	["a rule holds for a command that goes on over several calls"] = function(t)
		start(t, SHELL, READY)
		rules(t, 'deny = ["write(a)"]')
		send(t, "for i in 1; do\n", "^>$")
		refused(t, "echo x > a\n", "denies")
		refused(t, "echo x > a; done\n", "denies")
		t.contains(send(t, "echo $((i + 41)); done\n", READY), "42")
		send(t, "cat <<X\n", "^>$")
		refused(t, "hi\nX\necho x > a\n", "denies")
		send(t, "it's\nX\n", READY)
		refused(t, "true &&\necho x > a\nfor i in 1; do\n", "denies")
		refused(t, "echo )\necho x > a\n", "denies")
		t.equal(t.ctx.fs.stat("a"), nil)
	end,

	["a shell is still one when its prompt looks like another program's"] = function(t)
		start(t, `{SHELL}; true`, READY)
		rules(t, 'deny = ["write(a)"]')
		send(t, "echo -n ...\n", [[^\.\.\.ready\$$]])
		refused(t, "echo x > a\n", "denies")
		send(t, "PS1='> '\n", "^>$")
		refused(t, "echo x > a\n", "denies")
	end,

	["a syntax error is forgotten at the next prompt"] = function(t)
		start(t, SHELL, READY)
		send(t, "echo )\n", READY)
		rules(t, 'deny = ["bash(touch *)"]')
		refused(t, "touch a\n", "denies touch a")
		t.contains(send(t, "echo hi\n", READY), "\nhi\n")
		t.equal(#t.approvals, 0)
	end,

	["an answer to a script's question is not taken for shell"] = function(t)
		t.write("install.sh", 'read -p "Name: " x; echo "got $x"')
		start(t, "bash install.sh", "^Name:")
		rules(t, 'deny = ["bash(touch *)"]')
		t.contains(finish(t, "it's me\n"), "got it's me")
		t.equal(#t.approvals, 0)
	end,

	["a job is a shell unless that has a command or a script to run"] = function(t)
		for command, expected in
			{
				["env A=1 /bin/bash --norc -i"] = true,
				["bash --rcfile rc -eo pipefail"] = true,
				["sh -s one"] = true,
				["bash -c 'cd a && exec zsh'"] = true,
				["bash -c 'read -p \"Name: \" x'"] = false,
				["bash -lc python3"] = false,
				["bash -e install.sh -s"] = false,
			}
		do
			t.equal({ command, typed_commands.starts_shell(command) }, { command, expected })
		end
	end,
}
