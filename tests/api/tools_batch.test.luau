local function write(path)
	return { name = "write", args = { path = path, content = "x" } }
end

--- What the listeners hear, in order.
local function record(t)
	local heard = {}
	for _, name in { "pre-execute", "before-run", "result" } do
		t.ctx.on(`tools/{name}`, function(event)
			local ending = if event.decision then ` {event.decision.kind}` else ""
			table.insert(heard, `{name} {event.args.path}{ending}`)
		end)
	end
	return heard
end

local function rule(t, path, kind)
	t.ctx.on("tools/pre-execute", function(event)
		return if event.args.path == path then { kind = kind, reason = `not {path}` } else nil
	end)
end

return {
	["every call passes the gate before the first runs"] = function(t)
		local heard = record(t)
		local outcomes = t.ctx.tools.batch({ write("a"), write("b") })
		t.equal(heard, {
			"pre-execute a",
			"pre-execute b",
			"before-run a",
			"result a allow",
			"before-run b",
			"result b allow",
		})
		t.equal({ #outcomes, outcomes[2].error, outcomes[2].text }, { 2, false, "Created b (1 byte)." })
		t.equal(#t.ctx.tools.batch({}), 0)
	end,

	["a check passes the gate and runs nothing"] = function(t)
		local heard = record(t)
		t.ctx.tools.check({ write("a") })
		t.equal(heard, { "pre-execute a", "result a allow" })
		t.equal(t.ctx.fs.stat("a"), nil)
	end,

	["after a denial none runs, and each call that a guard saw has a result"] = function(t)
		local heard = record(t)
		rule(t, "b", "deny")
		t.fails(function()
			t.ctx.tools.batch({ write("a"), write("b"), write("c") })
		end, "denied: not b")
		t.equal(heard, { "pre-execute a", "pre-execute b", "result b deny", "result a deny" })
		t.equal(t.ctx.fs.stat("a"), nil)
	end,

	["an approval comes before any call runs"] = function(t)
		rule(t, "b", "ask")
		t.answer("no", "once")
		t.fails(function()
			t.ctx.tools.batch({ write("a"), write("b") })
		end, "the user refused")
		t.equal(t.ctx.fs.stat("a"), nil)
		t.equal(#t.ctx.tools.batch({ write("a"), write("b") }), 2)
	end,

	["bad arguments or an unknown tool keep all from running"] = function(t)
		for part, bad in { ["invalid:"] = { name = "write" }, ["not_found:"] = { name = "nothing" } } do
			t.fails(function()
				t.ctx.tools.batch({ write("a"), bad })
			end, part)
		end
		t.equal(t.ctx.fs.stat("a"), nil)
	end,

	["the outcomes end with the first failure"] = function(t)
		local heard = record(t)
		local outcomes = t.ctx.tools.batch({ write("a"), { name = "read", args = { path = "none" } }, write("c") })
		t.equal({ #outcomes, outcomes[1].error, outcomes[2].error }, { 2, false, true })
		t.equal(heard[#heard], "result c deny")
		t.equal(t.ctx.fs.stat("c"), nil)
	end,

	["a tool that was replaced after the gate does not run"] = function(t)
		local function reload()
			t.ctx.plugins.reload("tool-write")
		end
		t.ctx.tools.register({ name = "reload", description = "", run = reload })
		local outcomes = t.ctx.tools.batch({ { name = "reload" }, write("a") })
		t.contains(outcomes[2].text, "replaced after the gate")
		t.equal(t.ctx.fs.stat("a"), nil)
	end,
}
