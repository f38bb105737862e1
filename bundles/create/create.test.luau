local json = require("@wrench/json")

local OURS = { "plugin_inspect", "plugin_attach", "plugin_detach", "plugin_keep", "run_lua" }

return {
	["the section and the schemas add under 2,600 bytes to a request"] = function(t)
		local function size()
			t.turn("Hello", { "Hi." })
			local request = t.requests[#t.requests]
			local wrapping = #request.tools * #'{"type":"function","function":},'
			return #json.encode(request.system) + #json.encode(request.tools) + wrapping, #request.tools
		end
		local with, tools = size()
		t.patch('[[row]]\nid = "create"\ndisabled = true\n[[row]]\nid = "tool-run-lua"\ndisabled = true')
		local without, fewer = size()
		t.equal(tools - fewer, #OURS)
		assert(with - without < 2600, `they add {with - without} bytes`)
	end,

	["an agent that may not attach is not told to"] = function(t)
		t.turn("Hello", { "Hi." })
		t.contains(t.requests[1].system, "plugin_attach")
		t.agent.ctx.tools.restrict({ deny = { "plugin_*" } })
		t.turn("Hello", { "Hi." })
		t.lacks(t.requests[2].system, "plugin_attach")
	end,
}
