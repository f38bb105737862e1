local function calling(name, args)
	return { calls = { { name = name, args = args } } }
end

local function await(t, condition)
	t.ctx.timeout(60000, function()
		while not condition() do
			t.ctx.sleep(5)
		end
	end)
end

local function history(t)
	local texts = {}
	for index, message in t.agent.messages() do
		texts[index] = message.text
	end
	return table.concat(texts, "\n")
end

--- Starts a subagent, which answers once the returned channel is closed.
local function start(t)
	local release = t.ctx.channel()
	local has_asked = false
	t.script({
		function()
			has_asked = true
			release.receive()
			return "the answer"
		end,
	})
	t.contains(t.call("subagent", { prompt = "count the files", background = true }), "Started subagent 1")
	await(t, function()
		return has_asked
	end)
	return release
end

local function await_notice(t)
	await(t, function()
		return string.find(table.concat(t.shown, "\n"), "Subagent 1 has ended", 1, true)
	end)
end

local function init_repository(t)
	t.write("file", "one\n")
	t.call("bash", { command = "git init -q && ln -s file link" })
end

local function isolated(command)
	return { calling("subagent", { prompt = "p", isolate = true }), calling("bash", { command = command }) }
end

return {
	["a background subagent is in a panel, outlasts turns, and can be waited for"] = function(t)
		t.screen()
		local release = start(t)
		t.equal(t.turn("meanwhile", { "fine" }).status, "done")
		t.contains(t.screen(), "subagent 1 count the files · starting")
		t.contains(t.call("subagent_job", { action = "wait", id = 1, timeout = 0 }), "still at work")
		release.close()
		t.equal(t.call("subagent_job", { action = "wait", id = 1 }), "the answer")
		t.lacks(t.screen(), "· starting")
	end,

	["an answer that was not read is told of after a resume, and only then"] = function(t)
		t.turn("first", { "fine" })
		start(t).close()
		await_notice(t)
		t.resume()
		t.turn("next", { calling("subagent_job", { action = "wait", id = 1 }), "done" })
		t.contains(history(t), "the answer")
		t.resume()
		t.turn("again", { "done" })
		t.equal(select(2, string.gsub(history(t), "Subagent 1 has ended", "")), 1)
	end,

	["the model and the user can stop one"] = function(t)
		start(t)
		t.contains(t.call("subagent_job", { action = "stop", id = 1 }), "cancelled")
		t.fails(function()
			t.command("/subagents stop 1")
		end, "ended already")
		t.equal(#t.ctx.agents.list(), 1)
	end,

	["a subagent does not end before those that it started"] = function(t)
		local is_stopping = t.ctx.channel()
		local function reply(request)
			if request.messages[1].text == "inner" then
				is_stopping.receive()
				return "inner answer"
			end
			is_stopping.close()
			return "too early"
		end
		t.script({ calling("subagent", { prompt = "inner", background = true }), reply, reply })
		t.script({
			function(request)
				return request.messages[#request.messages].text
			end,
		})
		t.contains(t.call("subagent", { prompt = "outer" }), "Subagent 1 has ended (done")
	end,

	["undo takes back an apply"] = function(t)
		init_repository(t)
		t.script(isolated("echo two > file; chmod +x file; echo new > new; ln -sf new link"))
		t.turn("go", { "did", "done" })
		local name = t.agent.messages(-2)[1].data.worktree
		t.turn("apply", { calling("worktree", { action = "apply", name = name }), "done" })
		t.equal({ t.read("file"), t.read("link") }, { "two\n", "new\n" })
		t.command("/undo")
		t.contains(t.call("bash", { command = "test ! -x file && test ! -e new && cat link" }), "one")
	end,

	["the work of a cancelled subagent is kept, and can be dropped"] = function(t)
		init_repository(t)
		t.script(isolated("echo two > file"))
		t.turn("go", {
			function()
				t.agent.cancel()
				t.ctx.channel().receive()
			end,
		})
		t.contains(t.call("subagent_job", { action = "stop", id = 1 }), "+two")
		local name = t.ctx.fs.list(".wrench-worktrees")[2].name
		t.contains(t.call("worktree", { action = "drop", name = name }), "Dropped")
		t.equal({ t.read("file"), t.ctx.fs.stat(".wrench-worktrees") == nil }, { "one\n", true })
	end,

	["isolated subagents work side by side, and their changes to one file are merged"] = function(t)
		init_repository(t)
		t.write("file", string.rep("same\n", 10))
		local function reply(request)
			return if #request.messages == 1 then calling("bash", { command = request.messages[1].text }) else "did"
		end
		local calls = {}
		for index, command in { "echo last >> file", "(echo first; cat file) > new; mv new file" } do
			calls[index] = { name = "subagent", args = { prompt = command, isolate = true } }
		end
		t.turn("go", { { calls = calls }, reply, reply, reply, reply, "done" })
		local results = t.agent.messages(-3)
		for index = 1, 2 do
			t.call("worktree", { action = "apply", name = results[index].data.worktree })
		end
		t.equal(t.read("file"), `first\n{string.rep("same\n", 10)}last\n`)
	end,

	["searches follow a subagent's folder, and a plugin's rights only a worktree"] = function(t)
		t.write("part/inner", "x")
		t.write("outer", "x")
		t.mount(
			"note",
			[[return { inject = { "tools", "fs" }, permissions = { write = { "{workspace}/notes" } }, apply = function(ctx)
				ctx.tools.register({ name = "note", description = "Writes", parameters = { type = "object" },
					run = function(args) ctx.fs.write(args.to, "noted") end })
			end }]]
		)
		t.script({ calling("glob", { pattern = "*" }), calling("note", { to = "notes/a" }) })
		t.script({ calling("note", { to = "../notes/a" }), "done" })
		t.agent.ctx.agents.run({ prompt = "p", cwd = "part" })
		local messages = t.requests[#t.requests].messages
		t.equal({ messages[3].text, t.read("notes/a") }, { "inner", "noted" })
		t.contains(messages[5].text, "denied")

		init_repository(t)
		t.script({ calling("note", { to = "notes/b" }), calling("note", { to = "../../notes/b" }), "done" })
		t.contains(t.call("subagent", { prompt = "p", isolate = true }), "+noted")
		t.contains(t.requests[#t.requests].messages[5].text, "denied")
	end,

	["undo covers a subagent that works in a folder of the user's"] = function(t)
		t.write("part/inner", "old")
		t.ctx.tools.register({
			name = "in_part",
			description = "Delegates",
			parameters = { type = "object" },
			meta = { changes_files = false },
			run = function(_, call)
				return call.agent.ctx.agents.run({ prompt = "p", cwd = "part" }).text
			end,
		})
		t.script({ calling("in_part", {}), calling("write", { path = "made", content = "x" }) })
		t.turn("go", { calling("bash", { command = "echo new > inner" }), "did", "done" })
		t.equal({ t.read("part/inner"), t.read("part/made") }, { "new\n", "x" })
		t.command("/undo")
		t.equal({ t.read("part/inner"), t.ctx.fs.stat("part/made") == nil }, { "old", true })
	end,

	["a subagent's folder must be in its parent's workspace"] = function(t)
		t.fails(function()
			t.agent.ctx.agents.start({ cwd = ".." })
		end, "outside the workspace")
	end,
}
