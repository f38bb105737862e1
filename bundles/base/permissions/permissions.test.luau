local rules = require("./rules")
local toml = require("@wrench/toml")

local function configure(t, config)
	t.patch(toml.encode({ row = { { id = "permissions", config = config } } }))
end

--- "ran", "asked" (and the user said no) or "denied". Any other failure is the tool's own, so it ran.
local function outcome(t, tool, args)
	local before = #t.approvals
	local ok, message = pcall(t.call, tool, args)
	if #t.approvals > before then
		return "asked"
	end
	return if not ok and message:find("the rule .* denies") then "denied" else "ran"
end

local function expect_lines(t, expected, extra)
	local actual = {}
	for command in expected do
		actual[command] = outcome(t, "bash", { command = command, unconfined = extra })
	end
	t.equal(actual, expected)
end

local function expect_paths(t, tool, expected)
	local actual = {}
	for path in expected do
		actual[path] = outcome(t, tool, { path = path, content = if tool == "write" then "x" else nil })
	end
	t.equal(actual, expected)
end

--- Under `full`, whatever is asked or denied is the rules' doing.
local function unconfined(t, config)
	t.agent.set_permissions("full")
	configure(t, config)
end

local function register_mover(t)
	t.ctx.tools.register({
		name = "mover",
		description = "Does nothing.",
		touches = function(args)
			return { reads = { args.from }, writes = { args.to }, commands = { args.after } }
		end,
		run = function()
			return "done"
		end,
	})
end

local function mount_tools(t)
	t.mount(
		"stand-ins",
		[[return { inject = { "tools" }, apply = function(ctx)
			for _, name in { "other_shell", "other_get", "other_plain" } do
				ctx.tools.register({ name = name, description = "Does nothing.", run = function() return "done" end })
			end
		end }]]
	)
end

return {
	["a deny binds what a tool says that it touches, and its arguments as well"] = function(t)
		register_mover(t)
		unconfined(t, { deny = { "read(secret)", "write(locked)", "bash(make *)", "mover(odd)" } })
		t.equal(outcome(t, "mover", { from = "locked", to = "secret", after = "ls" }), "ran")
		t.equal(outcome(t, "mover", { from = "secret" }), "denied")
		t.equal(outcome(t, "mover", { to = "locked" }), "denied")
		t.equal(outcome(t, "mover", { after = "ls; make all" }), "denied")
		t.equal(outcome(t, "mover", { to = "free", path = "locked" }), "denied")
		t.equal(outcome(t, "mover", { to = "free", note = "odd" }), "denied")
	end,

	["an ask about a declared path is lifted by neither a wider allow nor an answer for another path"] = function(t)
		register_mover(t)
		unconfined(t, { ask = { "write(docs/**)" }, allow = { "mover" } })
		t.equal(outcome(t, "mover", { to = "docs/a" }), "asked")
		t.answer("session")
		t.call("mover", { to = "docs/a" })
		t.equal(outcome(t, "mover", { to = "docs/a" }), "ran")
		t.equal(outcome(t, "mover", { to = "docs/b" }), "asked")
	end,

	["with no rules, nothing is objected to"] = function(t)
		t.agent.set_permissions("full")
		expect_lines(t, { ["echo $HOME > f"] = "ran", ["echo 'unclosed"] = "ran" })
	end,

	["an allow for a prefix does not approve a chain"] = function(t)
		configure(t, { allow = { "bash(cd *)" } })
		expect_lines(t, {
			["cd ."] = "ran",
			["cd . && cd ."] = "ran",
			["cd . && touch marker"] = "asked",
			["cd .; touch marker"] = "asked",
			["cd .\ntouch marker"] = "asked",
			["cd . | touch marker"] = "asked",
			["cd $(touch marker)"] = "asked",
			["cd . > marker"] = "asked",
			["cd 'unclosed"] = "asked",
		}, "a reason")
		t.equal(t.ctx.fs.stat("marker"), nil)
	end,

	["an allow is for the command as written"] = function(t)
		unconfined(t, { ask = { "bash" }, allow = { "bash(echo a*)", "bash(timeout *)", "write(docs/**)" } })
		expect_lines(t, {
			["echo a 2>/dev/null"] = "ran",
			["timeout 5 echo a"] = "ran",
			["echo a > docs/f"] = "ran",
			["echo a > f"] = "asked",
			["timeout 5 echo b"] = "asked",
			["./echo a"] = "asked",
			["'echo a'"] = "asked",
			["PATH=. echo a"] = "asked",
			["PATH=.; echo a"] = "asked",
			["export PATH=.; echo a"] = "asked",
			["env echo a"] = "asked",
			["echo a$x"] = "asked",
		})
	end,

	["no rule allows a redirect into a protected place"] = function(t)
		configure(t, { allow = { "bash", "write(**)" } })
		expect_lines(
			t,
			{ ["echo a > f"] = "ran", ["echo a > .git/config"] = "asked", ["echo a > .wrench/x"] = "asked" },
			"a reason"
		)
	end,

	["any deny wins, however the command is written"] = function(t)
		unconfined(t, { allow = { "bash" }, ask = { "bash(true)" }, deny = { "bash(touch *)" } })
		expect_lines(t, {
			["true; touch marker"] = "denied",
			["env sh -c '/usr/bin/touch marker'"] = "denied",
			["echo marker | xargs touch"] = "denied",
			["echo touch marker"] = "ran",
		})
		t.equal(t.ctx.fs.stat("marker"), nil)
	end,

	["what cannot be judged asks, but only if a rule might match it"] = function(t)
		unconfined(t, { deny = { "read(.env)" } })
		expect_lines(t, { ["x=true; $x"] = "ran" })
		configure(t, { deny = { "bash(touch *)" }, allow = { "bash" } })
		expect_lines(
			t,
			{ ["x=touch; $x marker"] = "asked", ["touch marker; echo 'unclosed"] = "denied", ["if"] = "asked" }
		)
	end,

	["an allow is an exception to an ask only if it is narrower"] = function(t)
		unconfined(t, { ask = { "bash(echo *)", "bash(*force*)" }, allow = { "bash(echo a*)", "bash(*)" } })
		expect_lines(t, { ["echo a"] = "ran", ["echo b"] = "asked", ["echo a force"] = "asked" })
	end,

	["a redirect is a write"] = function(t)
		t.write("inner/sibling/keep", "")
		t.ctx.exec.run("ln -s inner/sibling link")
		unconfined(t, { deny = { "write(inner/sibling/**)", "write(../sibling/**)" } })
		expect_lines(t, {
			["echo x > ../sibling/marker"] = "denied",
			["echo x >> link/marker"] = "denied",
			["echo x > link/../sibling/marker"] = "denied",
			["cd inner && echo x > sibling/marker"] = "denied",
			["f=link/marker; echo x > $f"] = "asked",
			["echo x > f"] = "ran",
		})
		t.equal(t.ctx.fs.stat("link/marker"), nil)
	end,

	["a rule for writes binds write and edit, under any name of the file"] = function(t)
		t.write("docs/a.md", "a")
		t.ctx.exec.run("ln -s docs link")
		configure(t, { deny = { "write(docs)" }, ask = { "write(*.lock)" } })
		expect_paths(t, "write", {
			["docs/new/b.md"] = "denied",
			["src/../docs/b.md"] = "denied",
			["link/b.md"] = "denied",
			[`{t.ctx.paths.workspace}/docs/b.md`] = "denied",
			["deep/Cargo.lock"] = "asked",
			["src/docs.md"] = "ran",
		})
		t.equal(outcome(t, "edit", { path = "link/a.md", old = "a", new = "b" }), "denied")
		expect_paths(t, "read", { ["docs/a.md"] = "ran" })
	end,

	["a rule for reads binds read and grep"] = function(t)
		t.write(".env", "TOKEN=1")
		t.write("app/.env", "TOKEN=2")
		t.write("app/main.py", "TOKEN")
		t.write("private/notes", "TOKEN")
		t.ctx.exec.run("ln -s .env link")
		configure(t, { deny = { "read(**/.env)" }, ask = { "read(private/**)" } })
		expect_paths(
			t,
			"read",
			{ [".env"] = "denied", ["app/.env"] = "denied", link = "denied", ["app/main.py"] = "ran" }
		)
		t.equal(outcome(t, "grep", { pattern = "TOKEN", path = ".env" }), "denied")
		t.equal(t.call("grep", { pattern = "TOKEN" }), "app/main.py:1:TOKEN")
		t.answer("once")
		t.equal(t.call("grep", { pattern = "TOKEN", path = "private" }), "private/notes:1:TOKEN")
	end,

	["an allow answers for a write outside the workspace, and only there"] = function(t)
		local home = t.ctx.paths.home
		configure(t, { allow = { "write(~/notes/**)", "write(**/*.md)" } })
		expect_paths(t, "write", { [`{home}/notes/a`] = "ran", [`{home}/b.md`] = "asked" })
		t.equal(t.read(`{home}/notes/a`), "x")
	end,

	["rules bind other tools by name, glob and argument"] = function(t)
		mount_tools(t)
		configure(
			t,
			{ deny = { "bash(touch *)", "fetch(*.example.com)", "other_plain(secret*)" }, ask = { "*_plain" } }
		)
		t.equal(outcome(t, "other_shell", { command = "true; touch m" }), "denied")
		t.equal(outcome(t, "other_plain", { query = "secrets" }), "denied")
		t.equal(outcome(t, "other_plain", { query = "fine" }), "asked")
		local expected = {
			["https://www.example.com/a"] = "denied",
			["HTTPS://user@WWW.Example.com.:8080?a"] = "denied",
			["https://www.example.com@example.org/www.example.com"] = "ran",
			["https://www.ex%61mple.com"] = "asked",
		}
		for url, result in expected do
			t.equal({ url, outcome(t, "other_get", { url = url }) }, { url, result })
		end
	end,

	["an allow for bash does not answer for another tool"] = function(t)
		mount_tools(t)
		configure(t, { ask = { "other_*" }, allow = { "bash(true)", "other_plain" } })
		t.equal(outcome(t, "other_shell", { command = "true" }), "asked")
		t.equal(outcome(t, "other_plain", {}), "ran")
	end,

	["an allow changes nothing in read-only mode"] = function(t)
		configure(t, { allow = { "bash", "write" } })
		t.agent.set_permissions("read-only")
		outcome(t, "bash", { command = "touch marker", unconfined = "a reason" })
		outcome(t, "write", { path = "marker", content = "" })
		t.equal(t.ctx.fs.stat("marker"), nil)
	end,

	["a remembered answer is for exactly that command"] = function(t)
		unconfined(t, { ask = { "bash" } })
		t.answer("session")
		t.call("bash", { command = "echo *" })
		expect_lines(t, { ["echo *"] = "ran", ["echo a"] = "asked", ["echo *; true"] = "asked" })
	end,

	["always outlasts the plugin, once does not last, and a deny beats both"] = function(t)
		t.answer("always", "once")
		t.call("bash", { command = "echo a", unconfined = "a reason" })
		t.call("bash", { command = "echo b", unconfined = "a reason" })
		t.ctx.plugins.reload("permissions")
		expect_lines(t, { ["echo a"] = "ran", ["echo b"] = "asked" }, "a reason")
		configure(t, { deny = { "bash(echo *)" } })
		expect_lines(t, { ["echo a"] = "denied" }, "a reason")
	end,

	["an answer for this session outlasts a reload, but neither forget nor the session"] = function(t)
		local function ask_then(change)
			t.answer("session")
			t.call("bash", { command = "echo a", unconfined = "a reason" })
			change()
			t.ctx.plugins.reload("permissions")
			return outcome(t, "bash", { command = "echo a", unconfined = "a reason" })
		end
		t.equal(ask_then(t.resume), "asked")
		t.equal(
			ask_then(function()
				t.command("/permissions forget")
			end),
			"asked"
		)
		t.equal(
			ask_then(function()
				configure(t, { deny = { "glob" } })
			end),
			"ran"
		)
	end,

	["an answer for this session does not hold in another"] = function(t)
		configure(t, { ask = { "glob" } })
		t.answer("session")
		t.call("glob", { pattern = "*" })
		t.script({ { calls = { { name = "glob", args = { pattern = "*" } } } }, "done" })
		local other = t.ctx.agents.open()
		other.send("go")
		other.wait()
		t.equal(#t.approvals, 2)
	end,

	["a malformed rule is reported, and the rules before it stay"] = function(t)
		configure(t, { deny = { "glob" } })
		configure(t, { deny = { "bash(touch" } })
		t.contains(t.command("/plugins permissions"), '"bash(touch" is not a rule')
		t.equal(outcome(t, "glob", { pattern = "*" }), "denied")
	end,

	["a rule for every tool whose pattern is no glob binds commands, and leaves files alone"] = function(t)
		unconfined(t, { deny = { "*(echo [*)" } })
		expect_lines(t, { ["echo '[a'"] = "denied", ["echo a > f"] = "ran" })
		t.equal(t.call("read", { path = "f" }), "1|a")
	end,

	["a glob that would fail at each call is refused when it is read"] = function(t)
		for _, rule in { "grep(src/[)", "write(a?\\/)" } do
			t.fails(function()
				rules.parse(rule)
			end, "malformed glob")
		end
	end,

	["other agents' spellings of rules hold"] = function(t)
		unconfined(t, {
			deny = { "Bash(touch a*)", "bash(mkdir b:*)", "Read(.env)", "Edit(docs/**)", "WebFetch(domain:localhost)" },
		})
		expect_lines(t, {
			["touch ab"] = "denied",
			["mkdir b"] = "denied",
			["mkdir b c"] = "denied",
			["mkdir b:c"] = "denied",
			["mkdir bc"] = "ran",
		})
		expect_paths(t, "read", { ["api/.env"] = "denied", other = "ran" })
		expect_paths(t, "write", { ["docs/a"] = "denied" })
		t.contains(t.command("/permissions test fetch http://localhost/"), "Denied")
	end,

	["a later layer takes no deny or ask away"] = function(t)
		unconfined(t, { deny = { "bash(touch *)" }, ask = { "bash(mkdir *)" } })
		configure(t, { allow = { "bash" }, deny = {} })
		expect_lines(t, { ["touch a"] = "denied", ["mkdir b"] = "asked", ["true"] = "ran" })
	end,
}
