local plugin = require("./page")

--- No browser asks for the page in a test, so this applies the plugin once more and keeps its `render`.
local function renderer(t)
	local page
	local function keep(given)
		page = given
	end
	plugin.apply({ on = t.ctx.on, ui = { page = keep } })
	return page.render
end

return {
	["the page lists calls, newest first, with their errors as text"] = function(t)
		local render = renderer(t)
		t.contains(render(), "None yet")
		t.call("glob", { pattern = "*" })
		t.fails(function()
			t.call("read", { path = "<b>.txt" })
		end, "<b>.txt")
		assert(string.find(render(), "<td>read</td>.*&lt;b&gt;%.txt.*<td>glob</td>.*done"), render())
		t.lacks(render(), "<b>")
	end,

	["only the latest fifty calls are kept"] = function(t)
		local render = renderer(t)
		for _ = 1, 52 do
			t.call("glob", { pattern = "*" })
		end
		t.equal(select(2, string.gsub(render(), "<td>glob</td>", "")), 50)
	end,
}
