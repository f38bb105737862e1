local fuzz = require("../fixtures/fuzz")
local names = require("./names")

local PIECES = { "a", "b", "_", "__", ".", "-", " ", "工具", "/", string.rep("x", 30) }

local function word()
	return fuzz.text(PIECES, 5, 1)
end

return {
	["a name that providers take is kept, even beside those that resemble it"] = function(t)
		local assigned = names.assign({}, names.prefix("x"), { ["a.b"] = true, a_b = true, ["get-sum"] = true })
		t.equal(assigned, { a_b = "mcp__x__a_b", ["a.b"] = "mcp__x__a_b_2e7336dc", ["get-sum"] = "mcp__x__get-sum" })
	end,

	["a tool that is named like another's changed name keeps it, and both can be called"] = function(t)
		local assigned = names.assign({}, "mcp__x__", { ["a.b"] = true, a_b_2e7336dc = true })
		t.equal(assigned.a_b_2e7336dc, "mcp__x__a_b_2e7336dc")
		assert(assigned["a.b"] ~= assigned.a_b_2e7336dc, "they collide")
	end,

	["any servers and tools get valid, distinct names, which do not depend on their neighbours"] = function(t)
		local owners = {}
		fuzz.run(t, 300, function()
			local server, wanted = word(), {}
			for _ = 1, 8 do
				wanted[word()] = true
			end
			local prefix = names.prefix(server)
			t.equal(string.match(`{prefix}_rest`, "^mcp__.-__"), prefix)
			for tool, name in names.assign({}, prefix, wanted) do
				assert(#name <= 64 and string.find(name, "^[%w_-]+$"), name)
				t.equal(names.assign({}, prefix, { [tool] = true })[tool], name)
				t.equal(owners[name] or { server, tool }, { server, tool })
				owners[name] = { server, tool }
			end
		end)
	end,
}
