local function calling(name, args)
	return { calls = { { name = name, args = args } } }
end

local function result(t)
	return t.agent.messages(-2)[1]
end

return {
	["a subagent sees only its prompt, and its answer is the result"] = function(t)
		t.turn("a secret", { calling("subagent", { prompt = "count", mode = "", tools = {} }), "three", "done" })
		local child = t.requests[2]
		t.equal({ #child.messages, child.messages[1].text, result(t).text }, { 1, "count", "three" })
		t.contains(child.system, "You are a subagent")
		t.lacks(t.requests[1].system, "You are a subagent")
		t.equal(#child.tools > 0, true)
	end,

	["calls made together run at once"] = function(t)
		local arrived = 0
		local function meet(request)
			arrived += 1
			t.ctx.timeout(20000, function()
				while arrived < 2 do
					t.ctx.sleep(1)
				end
			end)
			return `did {request.messages[1].text}`
		end
		local calls = { { name = "subagent", args = { prompt = "a" } }, { name = "subagent", args = { prompt = "b" } } }
		t.turn("go", { { calls = calls }, meet, meet, "done" })
		local messages = t.agent.messages(-3)
		t.equal({ messages[1].text, messages[2].text }, { "did a", "did b" })
	end,

	["a subagent is closed when its call returns"] = function(t)
		t.turn("go", { calling("subagent", { prompt = "p" }), "a", "done" })
		t.equal(#t.ctx.agents.list(), 1)
	end,

	["its mode and its tools are enforced"] = function(t)
		local write = calling("write", { path = "a", content = "x" })
		for _, args in { { prompt = "p", mode = "plan" }, { prompt = "p", tools = { "read", "g*" } } } do
			t.turn("go", { calling("subagent", args), write, "tried", "done" })
			t.contains(t.requests[#t.requests - 1].messages[3].text, "denied")
			t.equal(t.ctx.fs.stat("a"), nil)
		end
	end,

	["it may have its own model"] = function(t)
		t.turn("go", { calling("subagent", { prompt = "p", model = "scripted/small" }), "a", "done" })
		t.contains(t.requests[2].model, "small")
		t.lacks(t.requests[3].model, "small")
	end,

	["running out of steps is a failure that says so"] = function(t)
		t.patch('[[row]]\nid = "tool-subagent"\nconfig = { max_steps = 1 }')
		t.turn("go", { calling("subagent", { prompt = "p" }), calling("glob", { pattern = "*" }), "done" })
		t.equal(result(t).error, true)
		t.contains(result(t).text, "limit of 1 step")
	end,

	["subagents go only three deep"] = function(t)
		local deeper = calling("subagent", { prompt = "deeper" })
		t.turn("go", { deeper, deeper, deeper, deeper, "3", "2", "1", "done" })
		t.contains(t.requests[5].messages[3].text, "at most 3 deep")
		t.equal(select(2, t.requests[4].system:gsub("You are a subagent", "")), 1)
		t.equal(t.shown, {})
	end,

	["an empty prompt, or an unknown tool or mode, starts nothing"] = function(t)
		for part, args in
			{
				empty = { prompt = " " },
				raed = { prompt = "p", tools = { "raed" } },
				nope = { prompt = "p", mode = "nope" },
			}
		do
			t.fails(function()
				t.call("subagent", args)
			end, part)
		end
		t.equal(#t.requests, 0)
	end,

	["each step is reported as progress, once, though two subagents have the same task"] = function(t)
		local function child(request)
			return if #request.messages == 1 then calling("glob", { pattern = "*" }) else "ok"
		end
		local call = { name = "subagent", args = { prompt = "p" } }
		t.turn("go", { { calls = { call, call } }, child, child, child, child, "done" })
		local _, reports = table.concat(t.progress, "\n"):gsub("step 1: glob", "")
		t.equal(reports, 2)
	end,
}
