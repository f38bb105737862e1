local function tool(t, name, run)
	t.ctx.tools.register({ name = name, description = "A test.", run = run })
end

return {
	["a scope ends when its function returns or raises"] = function(t)
		local ended = 0
		local function count(scope)
			scope.effect(function()
				return function()
					ended += 1
				end
			end)
		end
		t.equal({ t.ctx.scope(function(scope)
			count(scope)
			return 1, "two"
		end) }, { 1, "two" })
		t.fails(function()
			t.ctx.scope(function(scope)
				count(scope)
				error("denied: no", 0)
			end)
		end, "denied: ")
		t.equal(ended, 2)
	end,

	["a lock taken in a scope is freed when the work is cancelled"] = function(t)
		local locked = t.ctx.channel()
		local stop = t.ctx.spawn(function()
			t.ctx.scope(function(scope)
				scope.fs.lock("the.lock")
				locked.send(true)
				scope.sleep(60000)
			end)
		end)
		locked.receive()
		t.fails(function()
			t.ctx.fs.lock("the.lock", 0)
		end, "timeout:")
		stop()
		t.ctx.fs.lock("the.lock", 30000)
	end,

	["a kept scope ends by hand"] = function(t)
		local scope, close = t.ctx.scope()
		scope.tools.register({ name = "brief", description = "A test.", run = print })
		t.equal(t.ctx.tools.has("brief"), true)
		close()
		t.equal(t.ctx.tools.has("brief"), false)
	end,

	["timeout, shield, scope and all hand back the very values"] = function(t)
		local mixed = setmetatable({ 1 }, {})
		mixed.key = 2
		local function give()
			return mixed
		end
		local results =
			{ t.ctx.timeout(30000, give), t.ctx.shield(30000, give), t.ctx.scope(give), t.ctx.all({ give })[1] }
		for _, result in results do
			t.equal(rawequal(result, mixed), true)
		end
		t.equal(#results, 4)
	end,

	["a channel keeps order, holds its sender when full, and says why it gives nothing"] = function(t)
		local channel = t.ctx.channel({ capacity = 2 })
		local full = t.ctx.channel()
		local sent = 0
		t.equal(select(2, channel.receive(0)), "timeout")
		t.ctx.spawn(function()
			for number = 1, 5 do
				channel.send({ number })
				sent += 1
				full.send(true)
			end
			channel.close()
		end)
		full.receive()
		full.receive()
		t.ctx.sleep(5)
		t.equal(sent, 2)
		for number = 1, 5 do
			t.equal(channel.receive(), { number })
		end
		t.equal(select(2, channel.receive()), "closed")
		t.fails(function()
			channel.send(1)
		end, "gone:")
	end,

	["work that a tool spawns outlives the call"] = function(t)
		local done = t.ctx.channel()
		tool(t, "start", function()
			t.ctx.spawn(function()
				done.send(t.ctx.exec.run("touch begun; until [ -e go ]; do sleep 0.01; done"))
			end)
			t.ctx.exec.run("until [ -e begun ]; do sleep 0.01; done")
		end)
		t.call("start")
		t.write("go", "")
		t.equal(done.receive().code, 0)
	end,

	["one plugin's printing does not spend another's allowance"] = function(t)
		t.mount(
			"loud",
			[[return { inject = { "ui", "commands" }, apply = function(ctx)
				ctx.commands.register({ name = "loud", run = function()
					pcall(ctx.ui.print, string.rep("x", 33 * 2 ^ 20))
				end })
			end }]]
		)
		t.command("/loud")
		t.ctx.session.append(t.agent, "note", 1)
		t.equal(#t.ctx.session.records(t.agent), 1)
	end,
}
