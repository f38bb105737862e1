local function opened(output)
	return output:match("session `([^`]+)`")
end

local function agent_with(t, id)
	for _, agent in t.ctx.agents.list() do
		if agent.id == id then
			return agent
		end
	end
	error(`no agent has the id {id}`)
end

--- Leaves a closed session with one turn, and returns its id.
local function earlier_session(t)
	local agent = t.ctx.agents.open()
	local id = agent.id
	t.script({ "an answer" })
	agent.send("an earlier question")
	agent.wait()
	agent.close()
	return id
end

return {
	["/new starts an empty session with the same model"] = function(t)
		t.turn("hi", { "hello" })
		local id, model = t.agent.id, t.agent.model
		local agent = agent_with(t, opened(t.command("/new")))
		t.equal({ agent.id == id, agent.model, #agent.messages() }, { false, model, 0 })
	end,

	["/new keeps the permission mode that the user chose"] = function(t)
		t.command("/permissions full")
		t.equal(agent_with(t, opened(t.command("/new"))).permissions, "full")
	end,

	["/new never widens the permission mode"] = function(t)
		t.command("/permissions read-only")
		t.equal(agent_with(t, opened(t.command("/new"))).permissions, "read-only")
	end,

	["/resume ID brings back its history"] = function(t)
		local id = earlier_session(t)
		t.equal(opened(t.command(`/resume {id}`)), id)
		t.equal(agent_with(t, id).messages()[1].text, "an earlier question")
	end,

	["/resume offers the recent sessions, and resumes the chosen one"] = function(t)
		t.contains(t.command("/resume"), "no other session")
		local id = earlier_session(t)
		local listing = t.command("/resume")
		t.contains(listing, "an earlier question")
		t.answer(listing:match(`({id:gsub("%p", "%%%0")}[^\n]*)`))
		t.equal(opened(t.command("/resume")), id)
	end,

	["/resume of this session, or of none, changes nothing"] = function(t)
		t.contains(t.command(`/resume {t.agent.id}`), "this session")
		t.fails(function()
			t.command("/resume nothing-like-it")
		end, "nothing-like-it")
		t.equal(t.turn("hi", { "hello" }).text, "hello")
	end,

	["t.resume of a session with no log says why not, and leaves it open"] = function(t)
		t.fails(t.resume, "use t.turn or t.call before t.resume")
		t.equal(t.turn("hi", { "hello" }).text, "hello")
	end,

	["/fork goes on in a copy, and leaves the original as it was"] = function(t)
		t.turn("one", { "1" })
		local original = t.agent.id
		t.contains(t.command("/fork"), `/resume {original}`)
		t.turn("two", { "2" })
		t.equal({ #t.agent.messages(), #t.ctx.session.transcript(original) }, { 4, 2 })
	end,

	["/fork of an empty session says why not"] = function(t)
		t.fails(function()
			t.command("/fork")
		end, "nothing to fork")
	end,

	["/search lists the sessions that hold a text"] = function(t)
		t.turn("about the parser", { "a naïve answer" })
		local id = t.agent.id
		t.command("/new")
		t.turn("something else", { "ok" })
		local found = t.command("/search naïve answer")
		t.contains(found, id)
		t.contains(found, "about the parser")
		t.lacks(found, "something else")
		t.contains(t.command("/search zebra"), "No session")
		t.fails(function()
			t.command("/search")
		end, "give the text")
	end,

	["/export writes Markdown to a new file, and never over an old one"] = function(t)
		t.contains(t.command("/export"), "nothing to export")
		t.turn("a question", { "an answer" })
		t.command("/export")
		t.contains(t.read(`wrench-{t.agent.id}.md`), "an answer")
		t.write("my notes.md", "mine")
		t.fails(function()
			t.command("/export my notes.md")
		end, "never overwritten")
		t.equal(t.read("my notes.md"), "mine")
		t.answer("once")
		t.command("/export ~/notes.md")
		t.contains(t.read(`{t.ctx.paths.home}/notes.md`), "an answer")
	end,
}
