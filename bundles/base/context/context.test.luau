local status = require("./status")

local function tool(t, name, run, read_only)
	t.ctx.tools.register({ name = name, description = name, run = run, read_only = read_only })
end

local function calling(name, args)
	return { calls = { { name = name, args = args or {} } } }
end

local function model_sees(t, result)
	tool(t, "dump", function()
		return result
	end)
	t.turn("go", { calling("dump"), "done" })
	return t.requests[2].messages[3].text
end

local function page_through(t, path)
	local lines, offset = {}, 1
	while offset do
		local page = t.call("read", { path = path, offset = offset })
		for line in page:gmatch("%d+|([^\n]*)") do
			table.insert(lines, line)
		end
		offset = tonumber(page:match("read on with offset (%d+)"))
	end
	return lines
end

local function nudges(t)
	local count = 0
	for _, message in t.agent.messages() do
		count += if message.text:find("Do not repeat it", 1, true) then 1 else 0
	end
	return count
end

local function plain(styled)
	return if type(styled) == "table" then styled[1].text else styled
end

return {
	["a large result spills to a file that holds every line"] = function(t)
		local lines = {}
		for number = 1, 9000 do
			lines[number] = `line {number} 漢字`
		end
		local seen = model_sees(t, table.concat(lines, "\r\n"))
		assert(#seen < 9000, "the preview is not bounded")
		t.contains(seen, "line 1 漢字")
		t.contains(seen, "line 9000 漢字")
		t.equal(page_through(t, seen:match("is in (%S+);")), lines)
	end,

	["a spilled result on one line can be read whole"] = function(t)
		local result = string.rep("漢字a", 20000)
		local seen = model_sees(t, result)
		assert(table.concat(page_through(t, seen:match("is in (%S+);"))) == result, "the pages differ")
	end,

	["neither a full page of read nor a result for a plugin spills"] = function(t)
		t.write("big.txt", string.rep(string.rep("x", 1990) .. "\n", 100))
		t.turn("go", { calling("read", { path = "big.txt" }), "done" })
		t.lacks(t.requests[2].messages[3].text, "left out")
		tool(t, "dump", function()
			return string.rep("y", 100000)
		end)
		t.equal(#t.call("dump"), 100000)
	end,

	["a result that cannot be saved is still shown, with the reason"] = function(t)
		t.write(`{t.ctx.paths.wrench_home}/data/context/spill`, "a file in the folder's place")
		local seen = model_sees(t, string.rep("word ", 20000))
		t.contains(seen, "word word")
		t.contains(seen, "could not be saved")
	end,

	["the third identical failure gets a nudge"] = function(t)
		local miss = calling("read", { path = "none" })
		t.turn("go", { miss, miss, miss, "done" })
		t.equal(t.requests[3].messages[5].role, "tool")
		t.contains(t.requests[4].messages[8].text, "read call has now failed 3 times")
		t.equal(nudges(t), 1)
	end,

	["calls that the host refuses count as failures"] = function(t)
		local unknown = calling("nothing")
		t.turn("go", { unknown, unknown, unknown, "done" })
		t.equal(nudges(t), 1)
	end,

	["other arguments, a change in between or a new turn bring no nudge"] = function(t)
		local miss, write = calling("read", { path = "none" }), calling("write", { path = "a", content = "a" })
		t.turn("go", { miss, miss, calling("read", { path = "other" }), write, miss, miss, "done" })
		t.turn("again", { miss, "done" })
		t.equal(nudges(t), 0)
	end,

	["/context puts the largest part first"] = function(t)
		model_sees(t, string.rep("word ", 8000))
		local shown = t.command("/context")
		t.contains(shown, "of 128k tokens are in use")
		t.contains(shown, "---|\n| Results of `dump` | 1 | 10k | 7.8% |")
		t.contains(shown, "Tool schemas")
		t.contains(shown, "Prompt section `role`")
	end,

	["/context counts the prompt before the first request"] = function(t)
		t.lacks(t.command("/context"), "About 0 ")
	end,

	["/effort shows, sets and clears, and refuses a slip"] = function(t)
		t.contains(t.command("/effort"), "default")
		t.command("/effort high")
		t.fails(function()
			t.command("/effort hgih")
		end, "use one of")
		t.equal(t.agent.effort, "high")
		t.command("/effort default")
		t.equal(t.agent.effort, nil)
	end,

	["the status line leaves out what has nothing to say"] = function(t)
		t.equal(status.model(t.agent), "scripted/model")
		for _, name in { "mode", "permissions", "tokens", "cache", "cost" } do
			t.equal(status[name](t.agent), nil)
		end
	end,

	["the status line has effort, mode, permissions, context, tokens, cache and cost"] = function(t)
		t.model({ context_window = 100000, price = { input = 2, cached = 1, output = 10 } })
		t.ctx.agents.preset({ name = "look", permissions = "read-only" })
		t.agent.set_mode("look")
		t.agent.set_effort("low")
		t.turn("hi", { { text = "hello", usage = { input = 40000, cached = 30000, output = 2000 } } })

		local shown = {}
		for _, row in t.ctx.plugins.list() do
			for _, effect in if row.id == "context" then row.effects else {} do
				local name = effect:match("^status:(.+)")
				if name then
					shown[name] = plain(status[name](t.agent))
				end
			end
		end
		t.equal(shown, {
			model = "scripted/model (low)",
			mode = "look mode",
			permissions = "read-only",
			context = "42% of 100k",
			tokens = "40k in, 2.0k out",
			cache = "75% cached",
			cost = "$0.070",
		})
	end,
}
