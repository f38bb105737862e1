local function effects(t)
	for _, info in t.ctx.plugins.list() do
		if info.id == "command-plugins" then
			return table.concat(info.effects, " ")
		end
	end
	error("the row is missing")
end

return {
	["/trace shows listeners and the gate's decisions"] = function(t)
		t.command("/permissions deny glob")
		t.command("/trace")
		t.turn("go", { { calls = { { name = "glob", args = { pattern = "*" } } } }, "done" })
		local shown = table.concat(t.shown, "\n")
		t.contains(shown, "tools/pre-execute → permissions")
		t.contains(shown, '"kind":"deny"')
		t.contains(shown, "gate → glob, from model: deny by permissions")
	end,

	["nothing listens while it is off"] = function(t)
		t.lacks(effects(t), "on:")
		t.command("/trace on")
		local listening = effects(t)
		t.contains(listening, "on:bus/trace")
		t.command("/trace on")
		t.equal(effects(t), listening)
		t.contains(t.command("/trace"), "off")
		t.lacks(effects(t), "on:")
	end,
}
