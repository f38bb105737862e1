local json = require("@wrench/json")

local REMOVED = "removed to save room"

--- A model with a small window, which makes `calls` in turn. Returns the requests for summaries.
local function serve(t, calls)
	local summaries = {}
	local function stream(request)
		if #request.tools == 0 then
			table.insert(summaries, request.messages[1].text)
			return { text = "THE GIST" }
		end
		local call = table.remove(calls, 1)
		return if call then { calls = { call } } else { text = "ok" }
	end
	t.ctx.llm.provider({ name = "small", settings = { context_window = 16000 }, stream = stream })
	t.agent.set_model("small/model")
	t.agent.ctx.tools.restrict({ allow = { "read", "bash", "write" } })
	return summaries
end

local function for_files(t, count, call_for)
	local calls = {}
	for number = 1, count do
		t.write(`f{number}`, string.rep(`words of file {number}, which fill the window\n`, 100))
		calls[number] = call_for(`f{number}`)
	end
	return calls
end

local function read(path)
	return { name = "read", args = { path = path } }
end

local function notices(t)
	local _, count = table.concat(t.shown, "\n"):gsub("fetched again", "")
	return count
end

return {
	["old reads are masked, seldom and with no summary, and the newest stay"] = function(t)
		local summaries = serve(t, for_files(t, 24, read))
		t.equal(t.turn("go").status, "done")
		t.equal(summaries, {})
		local messages = t.agent.messages()
		t.equal(#messages, 50)
		t.contains(messages[3].text, "make the same read call again")
		t.contains(messages[49].text, "words of file 24")
		assert(notices(t) >= 1 and notices(t) <= 3, `it masked {notices(t)} times`)
	end,

	["a command's output is saved, since it may not be safe to run again"] = function(t)
		serve(
			t,
			for_files(t, 16, function(path)
				return { name = "bash", args = { command = `cat {path}` } }
			end)
		)
		t.turn("go")
		local note = t.agent.messages()[3].text
		t.contains(note, REMOVED)
		t.equal(t.read(note:match("is in (%S+);")), t.read("f1"))
	end,

	["a file that changed after a masked read is still not overwritten, after a resume"] = function(t)
		serve(t, for_files(t, 16, read))
		t.turn("go")
		t.resume()
		t.contains(t.agent.messages()[3].text, REMOVED)
		t.write("f1", "the user's work")
		t.fails(function()
			t.call("write", { path = "f1", content = "lost" })
		end, "has changed")
	end,

	["where masking would free too little, the summary is made from whole results"] = function(t)
		local summaries = serve(t, for_files(t, 2, read))
		for turn = 1, 14 do
			t.turn(`topic {turn} {string.rep("talk ", 800)}`)
		end
		t.contains(summaries[1], "words of file 1")
		t.lacks(json.encode(t.agent.messages()), REMOVED)
		t.equal(notices(t), 0)
	end,

	["a plugin that cancels compaction stops masking too"] = function(t)
		serve(t, for_files(t, 14, read))
		t.ctx.on("session/before-compact", function()
			return { cancel = "not now" }
		end)
		t.turn("go")
		t.contains(table.concat(t.shown), "not now")
		t.lacks(json.encode(t.agent.messages()), REMOVED)
	end,
}
