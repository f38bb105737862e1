local compact = require("./compact")
local json = require("@wrench/json")

local PICTURE = { media_type = "image/png", data = "AAAA" }
local DUMP = { calls = { { name = "dump", args = {} } } }

local function tokens(request)
	local bytes = #request.system + #json.encode(request.tools)
	for _, message in request.messages do
		bytes += #message.text
	end
	return bytes / 4
end

local function expect_pairs(messages)
	local open = 0
	for _, message in messages do
		assert((message.role == "tool") == (open > 0), "a call is parted from its result")
		open += if message.role == "tool" then -1 else #(message.calls or {})
	end
end

--- A model that refuses what is over `limit`. Its replies come from `replies`, and then are "ok".
local function serve(t, options)
	local server = { summaries = {}, steps = {}, refusals = 0, dumps = 0, replies = {} }
	local function stream(request)
		if tokens(request) > (options.limit or options.window) then
			server.refusals += 1
			error("prompt is too long", 0)
		end
		expect_pairs(request.messages)
		if #request.tools == 0 then
			table.insert(server.summaries, request.messages[1].text)
			return { text = if options.summarise then options.summarise() else "THE GIST" }
		end
		table.insert(server.steps, request)
		return table.remove(server.replies, 1) or { text = "ok" }
	end
	t.ctx.llm.provider({ name = "small", settings = { context_window = options.window }, stream = stream })
	t.agent.set_model("small/model")
	-- So that sizes do not depend on which tools are shipped.
	t.agent.ctx.tools.restrict({ allow = { "dump" } })
	t.ctx.tools.register({
		name = "dump",
		description = "Returns text.",
		run = function()
			-- Each differs, or the calls would be a circle.
			server.dumps += 1
			return string.format("%04d ", server.dumps) .. string.rep("data ", (options.result or 4000) // 5 - 1)
		end,
	})
	return server
end

local function work(t, server, request, steps)
	server.replies = table.create(steps, DUMP)
	t.equal(t.turn(request), { status = "done", text = "ok" })
end

local function chat(t, turns)
	for turn = 1, turns do
		t.equal(t.turn(`topic {turn} {string.rep("talk ", 400)}`).status, "done")
	end
end

local function history(t)
	return json.encode(t.agent.messages())
end

local function broken()
	error("the server is down", 0)
end

return {
	["a long turn is compacted before the window is full, and keeps its request and its last step"] = function(t)
		local server = serve(t, { window = 8000 })
		chat(t, 1)
		work(t, server, "mend the parser", 20)
		t.equal(server.refusals, 0)
		assert(#server.summaries >= 2, "it was not compacted twice")
		t.contains(server.summaries[1], "topic 1")
		t.contains(server.summaries[2], "THE GIST")

		local messages = server.steps[#server.steps].messages
		t.equal({ messages[1].text, messages[1].source }, { "mend the parser" })
		t.contains(messages[2].text, "THE GIST")
		t.equal(#messages[#messages].text, 4000)
	end,

	["a plugin may cancel a compaction, whatever its reason"] = function(t)
		local server = serve(t, { window = 8000 })
		local reasons = {}
		t.ctx.on("session/before-compact", function(event)
			reasons[event.reason] = true
			return { cancel = "not now" }
		end)
		server.replies = table.create(20, DUMP)
		t.equal(t.turn("mend the parser").status, "failed")
		local before = history(t)
		t.fails(function()
			t.command("/compact")
		end, "stopped the compaction: not now")
		t.equal(history(t), before)
		t.equal(reasons, { full = true, overflow = true, manual = true })
		t.equal(server.summaries, {})
		t.lacks(before, "bytes left out")
	end,

	["a plugin's summary is used in place of the model's"] = function(t)
		local server = serve(t, { window = 8000 })
		local offered = "FIRST OFFER"
		t.ctx.on("session/before-compact", function()
			return { summary = offered }
		end)
		work(t, server, "mend the parser", 20)
		t.contains(history(t), "FIRST OFFER")
		offered = "SECOND OFFER"
		t.command("/compact")
		t.contains(history(t), "SECOND OFFER")
		t.equal(server.summaries, {})
	end,

	["a request that a plugin sent is kept too"] = function(t)
		local server = serve(t, { window = 8000 })
		server.replies = table.create(20, DUMP)
		t.equal(t.ctx.agents.run({ prompt = "survey the code" }).status, "done")
		assert(#server.summaries >= 2, "it was not compacted twice")
		t.equal(server.steps[#server.steps].messages[1].text, "survey the code")
	end,

	["a result larger than the window is shortened, and saved whole"] = function(t)
		local server = serve(t, { window = 8000, result = 55000 })
		work(t, server, "look", 1)
		t.equal(server.refusals, 0)
		local path = server.steps[2].messages[3].text:match("is in (%S+);")
		t.equal(#t.read(path):gsub("\n", ""), 55000)
	end,

	["the request for a summary fits, however large history is"] = function(t)
		local server = serve(t, { window = 8000, result = 55000 })
		t.patch('[[row]]\nid = "context"\nconfig = { auto_compact = false }')
		server.replies = { DUMP }
		t.equal(t.turn("find the needle").status, "failed")
		t.equal(t.turn("hello?").status, "failed")
		t.contains(t.command("/compact"), "Compacted")
		t.equal(server.refusals, 2)
		t.contains(server.summaries[1], "find the needle")
		t.equal(t.turn("and now?").status, "done")
	end,

	["an overflow is recovered from, even if the real window is far smaller than the one set"] = function(t)
		local server = serve(t, { window = 128000, limit = 6000 })
		work(t, server, "mend the parser", 15)
		assert(server.refusals > 0 and #server.summaries > 0, "nothing overflowed")
		t.equal(t.agent.messages()[1].text, "mend the parser")
	end,

	["an overflow that nothing can cure fails once, and the next turn works"] = function(t)
		local server = serve(t, { window = 8000 })
		t.contains(t.turn(string.rep("paste ", 10000)).error, "too long")
		t.equal(server.refusals, 1)
		t.equal(t.turn("sorry").status, "done")
	end,

	["with no summary to be had, old results are pruned and saved"] = function(t)
		local server = serve(t, { window = 8000, summarise = broken })
		work(t, server, "mend the parser", 8)
		local messages = t.agent.messages()
		t.equal(#messages, 18)
		t.contains(t.read(messages[3].text:match("is in (%S+);")), "data data")
		t.contains(table.concat(t.shown, "\n"), "the server is down")
	end,

	["with no summary and nothing to prune, history stays until the window is full"] = function(t)
		local server = serve(t, { window = 8000, summarise = broken })
		chat(t, 13)
		assert(#server.summaries > 0, "no summary was tried")
		t.equal(#t.agent.messages(), 26)
		chat(t, 5)
		local first = t.agent.messages()[1].text
		t.contains(first, "Excerpts")
		t.contains(t.read(first:match("is in (%S+);")), "topic 7")
	end,

	["old usage figures do not start another compaction"] = function(t)
		local server = serve(t, { window = 20000 })
		chat(t, 3)
		server.replies = { { text = "ok", usage = { input = 19000, output = 1 } } }
		chat(t, 1)
		t.turn("short")
		t.equal(#server.summaries, 1)
		t.turn("short again")
		t.equal(#server.summaries, 1)
	end,

	["a compaction that gains nothing is not tried at every step"] = function(t)
		local server = serve(t, {
			window = 20000,
			result = 10,
			summarise = function()
				return string.rep("long ", 2000)
			end,
		})
		t.ctx.prompt.section({ name = "bulk", text = string.rep("rule ", 13000) })
		chat(t, 1)
		work(t, server, "go on", 6)
		t.equal(#server.summaries, 1)
		t.contains(t.agent.messages()[1].text, "topic 1")
		t.contains(table.concat(t.shown, "\n"), "gains nothing")
	end,

	["/compact takes a focus, and its result outlasts a resume"] = function(t)
		local server = serve(t, { window = 128000 })
		chat(t, 4)
		t.contains(t.command("/compact the API"), "Compacted")
		t.contains(server.summaries[1], "focus on: the API")
		local compacted = history(t)
		t.contains(compacted, "THE GIST")
		t.lacks(compacted, "topic 1")
		t.contains(compacted, "topic 4")
		t.resume()
		t.equal(history(t), compacted)
	end,

	["a /compact that fails, or gets an empty summary, leaves history as it was"] = function(t)
		local options = { window = 128000 }
		serve(t, options)
		chat(t, 4)
		local before = history(t)
		for _, summarise in
			{
				broken,
				function()
					return " "
				end,
			}
		do
			options.summarise = summarise
			t.fails(function()
				t.command("/compact")
			end, "history is unchanged")
			t.equal(history(t), before)
		end
	end,

	["/compact of an empty session asks no model"] = function(t)
		t.contains(t.command("/compact"), "nothing")
		t.equal(#t.requests, 0)
	end,

	["a summary is dropped if history was rewound meanwhile"] = function(t)
		local options = { window = 128000 }
		serve(t, options)
		chat(t, 4)
		function options.summarise()
			t.agent.rewind(t.agent.messages()[3].seq)
			return "THE GIST"
		end
		t.fails(function()
			t.command("/compact")
		end, "history changed")
		t.equal(#t.agent.messages(), 2)
	end,

	["Ctrl-C during a compaction loses nothing"] = function(t)
		local server = serve(t, {
			window = 8000,
			summarise = function()
				t.agent.cancel()
				t.ctx.sleep(60000)
			end,
		})
		server.replies = table.create(20, DUMP)
		t.equal(t.turn("go").status, "cancelled")
		t.equal(#t.agent.messages(), 1 + 2 * #server.steps)
		t.lacks(history(t), "left out")
	end,

	["a request of too many bytes sheds the older images, then the newest"] = function(t)
		for _, name in { "first", "second" } do
			t.script({ "ok" })
			t.agent.send(name, { images = { PICTURE } })
			t.agent.wait()
		end
		t.equal(compact.after_refusal(t.ctx, t.agent, "too_large"), true)
		local messages = t.agent.messages()
		t.equal({ messages[1].images, messages[3].images }, { nil, { PICTURE } })
		t.contains(messages[1].text, "first\n[images were removed")
		t.equal(compact.after_refusal(t.ctx, t.agent, "too_large"), true)
		t.equal(t.agent.messages()[3].images, nil)
	end,

	["a rate limit is not taken for an overflow, which would trade history for excerpts"] = function(t)
		local function throttled()
			error("rate limit: try again later", 0)
		end
		local server = serve(t, { window = 128000, summarise = throttled })
		chat(t, 4)
		t.fails(function()
			t.command("/compact")
		end, "history is unchanged")
		t.equal(#server.summaries, 1)
	end,
}
