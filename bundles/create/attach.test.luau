local function greeter(word)
	return `return \{\n\tinject = \{ "tools" },\n\tapply = function(ctx)\n`
		.. `\t\tctx.tools.register(\{ name = "greet", description = "Greet.", run = function() return "{word}" end })\n`
		.. "\tend,\n}"
end

local EVERYTHING = [[
return {
	inject = { "tools", "prompt", "commands", "agents" },
	permissions = { steer = true },
	apply = function(ctx)
		ctx.tools.register({ name = "greet", description = "Greet.", run = function() return "hello" end })
		ctx.prompt.section({ name = "manners", text = "Be polite." })
		ctx.commands.register({ name = "wave", description = "Wave", run = function() return "o/" end })
		ctx.agents.preset({ name = "shy", permissions = "read-only" })
	end,
}]]

local function call(name, args)
	return { calls = { { name = name, args = args or {} } } }
end

local function refused(t, args, part)
	return t.fails(function()
		t.call("plugin_attach", args)
	end, part)
end

return {
	["a tool is attached and used in one turn, with no question"] = function(t)
		t.turn("Go", { call("plugin_attach", { name = "greeter", source = greeter("hello") }), call("greet"), "Done." })
		t.contains(t.agent.messages(-4)[1].text, "the tool greet, which you can call from your next step")
		t.equal(t.agent.messages(-2)[1].text, "hello")
		t.equal(#t.approvals, 0)
	end,

	["after a detach the request is as it was before the attach"] = function(t)
		t.answer("once")
		local attach = call("plugin_attach", { name = "all", source = EVERYTHING })
		t.turn("Go", { attach, call("plugin_detach", { name = "all" }), "Done." })
		local before, during, after = t.requests[1], t.requests[2], t.requests[3]
		t.contains(during.system, "Be polite.")
		t.equal(#during.tools, #before.tools + 1)
		t.equal(after.system, before.system)
		t.equal(after.tools, before.tools)
	end,

	["the result names commands and modes, and a detach the limits that stay"] = function(t)
		t.answer("once")
		local result = t.call("plugin_attach", { name = "all", source = EVERYTHING })
		t.contains(result, "/wave")
		t.contains(result, "/mode shy")
		t.command("/mode shy")
		t.contains(t.call("plugin_detach", { name = "all" }), "hold until the user types /mode none")
		t.equal(t.agent.permissions, "read-only")
	end,

	["refused rights attach nothing"] = function(t)
		refused(t, { name = "all", source = EVERYTHING }, "do not send it again as it is")
		t.contains(t.approvals[1].detail, "Be polite.")
		t.equal(#t.ctx.plugins.attached(), 0)
	end,

	["a failure quotes its line, with the neighbours and the cure"] = function(t)
		local source = "\u{FEFF}local a = 1\r\n\r\nlocal b <const> = 2\r\nlocal c = 3\r\nreturn {}"
		local message = refused(t, { name = "a.b", source = source }, "  2|\n> 3|local b <const> = 2\n  4|local c = 3")
		t.contains(message, "Luau has no <const>")
		t.contains(message, "Nothing was attached.")
	end,

	["a missing end quotes the last line"] = function(t)
		refused(t, { name = "open", source = "return { apply = function()\n\tlocal a = 1\n" }, "> 2|\tlocal a = 1")
	end,

	["a fenced source is named as such"] = function(t)
		refused(t, { name = "fenced", source = "```lua\nreturn {}\n```" }, "without a Markdown fence")
	end,

	["a consumer that comes first is told to attach its provider"] = function(t)
		local source = t.ctx.plugins.reference().examples["glossary-tool"]
		refused(t, { name = "user", source = source }, "Attach the plugin that provides it first")
	end,

	["a guard with a wrong answer is shown a right one"] = function(t)
		local source = [[return { permissions = { guard = true }, apply = function(ctx)
			ctx.on("tools/pre-execute", function() return "deny" end)
		end }]]
		local test = 'return { globs = function(t) t.call("glob", { pattern = "*" }) end }'
		refused(t, { name = "wall", source = source, test = test }, '{ kind = "deny", reason = "why" }')
	end,

	["a program that could not write is told the right that it lacks"] = function(t)
		local test = 'return { compiles = function() error("touch: a.txt: Read-only file system") end }'
		refused(t, { name = "greeter", source = greeter("x"), test = test }, 'write = { "{workspace}" }')
	end,

	["a plugin that registers nothing is told so"] = function(t)
		t.contains(t.call("plugin_attach", { name = "idle", source = "return { apply = function() end }" }), "nothing")
	end,

	["a name is replaced, and a broken version leaves the last"] = function(t)
		t.call("plugin_attach", { name = "greeter", source = greeter("one") })
		t.contains(t.call("plugin_attach", { name = "greeter", source = greeter("two") }), "Replaced greeter")
		local broken = "return { apply = function(ctx)\nctx.tools.register({})\nend }"
		local message = refused(t, { name = "greeter", source = broken }, "The earlier greeter stays attached.")
		t.contains(message, "> 2|ctx.tools.register")
		t.equal(t.call("greet"), "two")
	end,

	["a test must pass, and its failing line is quoted"] = function(t)
		local test = 'return { greets = function(t)\nt.equal(t.call("greet"), "hello")\nend }'
		refused(t, { name = "greeter", source = greeter("bye"), test = test }, "> 2|t.equal(")
		t.contains(t.call("plugin_attach", { name = "greeter", source = greeter("hello"), test = test }), "tests pass")
	end,

	["only what the session attached can be replaced, detached or kept"] = function(t)
		refused(t, { name = "permissions", source = greeter("x") }, "choose another name")
		for tool, args in { plugin_detach = {}, plugin_keep = { scope = "home" } } do
			args.name = "tool-read"
			t.fails(function()
				t.call(tool, args)
			end, "has attached no plugin")
		end
	end,

	["a detach names the plugins that it leaves waiting"] = function(t)
		local examples = t.ctx.plugins.reference().examples
		t.call("plugin_attach", { name = "words", source = examples.glossary })
		t.call("plugin_attach", { name = "user", source = examples["glossary-tool"] })
		t.contains(t.call("plugin_detach", { name = "words" }), "user is unloaded until something provides glossary")
	end,

	["/detach frees a session from a guard that fails on every call"] = function(t)
		local source = [[return { permissions = { guard = true }, apply = function(ctx)
			ctx.on("tools/pre-execute", function() error("slip") end)
		end }]]
		t.answer("once")
		t.turn("Go", { call("plugin_attach", { name = "wall", source = source }), "Done." })
		t.fails(function()
			t.call("glob", { pattern = "*" })
		end, "a guard failed")
		t.equal(t.complete("/detach "), { "wall" })
		t.contains(t.command("/detach"), "wall")
		t.contains(t.command("/detach wall"), "Detached wall")
		t.call("glob", { pattern = "*" })
		t.contains(t.command("/reattach"), "lacks no plugin")
		t.contains(t.command("/detach"), "Nothing is attached")
	end,

	["a plugin is kept only if the user agrees"] = function(t)
		t.call("plugin_attach", { name = "greeter", source = greeter("hello") })
		t.fails(function()
			t.call("plugin_keep", { name = "greeter", scope = "home" })
		end, "denied")
		t.answer("once")
		local _, data = t.call("plugin_keep", { name = "greeter", scope = "home" })
		t.equal(t.read(data.path), greeter("hello"))
		t.resume()
		t.equal(t.call("greet"), "hello")
		t.lacks(table.concat(t.shown, "\n"), "Attach again?")
	end,

	["an attached guard that raises denies that call, and is detached before the next step"] = function(t)
		local source = [[return { permissions = { guard = true }, apply = function(ctx)
			ctx.on("tools/pre-execute", function() error("slip") end)
		end }]]
		t.answer("once")
		t.turn("Go", {
			call("plugin_attach", { name = "wall", source = source }),
			call("write", { path = "first", content = "a" }),
			call("write", { path = "second", content = "b" }),
			"Done.",
		})
		t.equal({ t.ctx.fs.stat("first") == nil, t.read("second") }, { true, "b" })
		t.contains(table.concat(t.shown, "\n"), "The guard of wall failed")
		local messages = t.requests[3].messages
		t.contains(messages[#messages].text, "attach it again")
		t.contains(t.command("/reattach"), "lacks no plugin")
	end,
}
