local function echo(t, spec)
	spec.name = "echo"
	spec.description = "A test."
	spec.run = spec.run or function()
		return "ran"
	end
	t.ctx.tools.register(spec)
end

return {
	["tools.try tells a failure from a denial, and keeps the data"] = function(t)
		echo(t, {
			run = function()
				return "denied: only in words", { error = true, code = 3 }
			end,
		})
		t.equal(
			t.ctx.tools.try("echo"),
			{ text = "denied: only in words", error = true, data = { error = true, code = 3 } }
		)
		t.ctx.on("tools/pre-execute", function()
			return { kind = "deny" }
		end)
		t.equal(t.ctx.tools.try("echo").denied_by, "test")
		t.equal(t.ctx.tools.try("nothing").denied_by, "host")
	end,

	["before-run comes after the approval, with what the tool touches"] = function(t)
		echo(t, {
			touches = function(args)
				return { writes = { args.to } }
			end,
		})
		t.ctx.on("tools/pre-execute", function()
			return { kind = "ask" }
		end)
		local seen = {}
		t.ctx.on("tools/before-run", function(event)
			table.insert(seen, event.tool.touches)
			error("this stops nothing")
		end)
		t.answer("no", "once")
		t.equal(t.ctx.tools.try("echo", { to = "a" }).denied_by, "user")
		t.equal(t.call("echo", { to = "b" }), "ran")
		t.equal(seen, { { reads = {}, writes = { "b" }, commands = {} } })
	end,

	["agents.start gives the subagent at once, and its parent pays for it"] = function(t)
		t.script({ { text = "Found.", usage = { input = 7, output = 3 } } })
		local subagent = t.ctx.agents.start({ prompt = "Look." })
		t.equal({ subagent.root == t.agent, t.agent.root == t.agent }, { true, true })
		t.equal(subagent.wait().text, "Found.")
		subagent.close()
		t.equal(t.agent.usage().output, 3)
		t.equal(#t.ctx.agents.list(), 1)
	end,

	["a started subagent ends with the ctx that started it"] = function(t)
		t.ctx.scope(function(scope)
			scope.agents.start()
			t.equal(#t.ctx.agents.list(), 2)
		end)
		t.equal(#t.ctx.agents.list(), 1)
	end,

	["agent.state is one plugin's, for one agent"] = function(t)
		t.mount(
			"counter",
			[[return { inject = { "commands" }, apply = function(ctx)
				ctx.commands.register({ name = "count", run = function(_, agent)
					agent.state.count = (agent.state.count or 0) + 1
					return tostring(agent.state.count)
				end })
			end }]]
		)
		t.turn("Hello", { "Hi" })
		t.command("/count")
		t.equal(t.command("/count"), "2")
		t.equal(t.agent.state.count, nil)
		t.resume()
		t.equal(t.command("/count"), "1")
	end,

	["a listener can stop a fork or a switch"] = function(t)
		t.turn("Hello", { "Hi" })
		local function veto()
			return { cancel = "not now" }
		end
		t.ctx.on("session/before-fork", veto)
		t.ctx.on("session/before-switch", veto)
		t.fails(function()
			t.ctx.session.fork(t.agent)
		end, "stopped the fork: not now")
		t.fails(function()
			t.ctx.ui.focus(t.ctx.agents.open())
		end, "stopped the switch: not now")
	end,
}
