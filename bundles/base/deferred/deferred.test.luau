local RARE = [[
return { inject = { "tools" }, apply = function(ctx)
	ctx.tools.register({
		name = "rare", description = "Count moons. More that the index leaves out.", deferred = true, read_only = true,
		parameters = { type = "object", properties = { planet = { type = "string" } }, required = { "planet" } },
		run = function(args) return args.planet .. " has 2" end,
	})
end }
]]

local MANY = [[
return { inject = { "tools" }, apply = function(ctx)
	for server = 1, 50 do
		for tool = 1, 20 do
			local description = if server == 7 and tool == 9 then "Files a Bug report." else "Does a thing."
			ctx.tools.register({ name = `mcp__s{server}__t{tool}`, description = description, deferred = true, run = type })
		end
	end
end }
]]

local function calling(name, args)
	return { calls = { { name = name, args = args } } }
end

local function offers(request, name)
	for _, tool in request.tools do
		if tool.name == name then
			return true
		end
	end
	return false
end

local function offered_now(t, name)
	t.turn("next", { "ok" })
	return offers(t.requests[#t.requests], name)
end

return {
	["any plugin's deferred tool is a line of the prompt until it is loaded"] = function(t)
		t.turn("before it exists", { "ok" })
		t.mount("rare", RARE)
		t.turn("go", { calling("load_tools", { names = { "rare" } }), "ok" })
		local before, after = t.requests[2], t.requests[3]
		t.contains(before.system, "rare: Count moons\n")
		t.equal({ offers(before, "rare"), offers(after, "rare"), offers(after, "fetch") }, { false, true, false })
		t.equal(after.system, before.system)
	end,

	["loaded tools stay loaded across a resume and a reload"] = function(t)
		t.turn("go", { calling("load_tools", { names = { "fetch" } }), "ok" })
		t.resume()
		t.equal(offered_now(t, "fetch"), true)
		t.ctx.plugins.reload("load-tools")
		t.equal(offered_now(t, "fetch"), true)
	end,

	["a call that fails its schema loads the tool, and one that fits just runs"] = function(t)
		t.mount("rare", RARE)
		t.turn("go", { calling("rare", { planet = "Mars" }), calling("rare", {}), "ok" })
		t.equal(t.agent.messages()[3].text, "Mars has 2")
		t.equal({ offers(t.requests[2], "rare"), offers(t.requests[3], "rare") }, { false, true })
	end,

	["an unknown name loads nothing, and gets the nearest"] = function(t)
		t.fails(function()
			t.call("load_tools", { names = { "job", "fetc" } })
		end, 'did you mean "fetch"')
		t.equal(offered_now(t, "job"), false)
	end,

	["an agent without load_tools is offered the deferred tools that it may use"] = function(t)
		t.agent.ctx.tools.restrict({ allow = { "fetch" } })
		t.equal({ offered_now(t, "fetch"), offered_now(t, "job") }, { true, false })
		t.lacks(t.requests[1].system, "load_tools")
	end,

	["a thousand tools take a bounded part of the prompt, and a pattern finds any of them"] = function(t)
		t.turn("few", { "ok" })
		t.mount("many", MANY)
		t.turn("many", { "ok" })
		local system = t.requests[2].system
		assert(#system - #t.requests[1].system < 4000, system)
		t.contains(system, "fetch: Get a web page")
		t.contains(system, "__*: 20 tools")
		t.contains(t.call("load_tools", { names = { "*bug*" } }), "by name:\nmcp__s7__t9: Files a Bug report")
		t.contains(t.call("load_tools", { names = { "mcp__*" } }), "[960 more; narrow the pattern]")
		t.contains(t.call("load_tools", { names = { "s7*" } }), "No tool matches")
		t.equal(offered_now(t, "mcp__s7__t9"), false)
	end,
}
