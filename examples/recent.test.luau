-- A test has no command line, so this applies the plugin once more and keeps the subcommand that it registers.
local function recent(t, args)
	local subcommand
	local app = {
		command = function(given)
			subcommand = given
		end,
	}
	require("./recent").apply({ app = app, session = t.ctx.session, ui = t.ctx.ui })
	return subcommand.run(args)
end

return {
	["lists the sessions that hold the words"] = function(t)
		t.turn("Mend the parser", { "Done." })
		t.equal(recent(t, { "the", "parser" }), 0)
		t.contains(t.shown[#t.shown], t.agent.id)
		t.contains(t.shown[#t.shown], "Mend the parser")
		t.equal(recent(t, { "zeppelin" }), 1)
	end,

	["the host takes the subcommand"] = function(t)
		t.equal(t.ctx.plugins.reload("recent").effects, { "subcommand:recent" })
	end,
}
