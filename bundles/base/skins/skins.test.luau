local paper = require("./paper")
local phosphor = require("./phosphor")

local NEON = [[return { inject = { "skins", "ui" }, apply = function(ctx)
	ctx.skins.add({ name = "neon", wear = function() return { ctx.ui.theme({ bullet = "*" }) } end })
	ctx.skins.add({ name = "nosy", wear = function() return { ctx.ui.card("*", function() end) } end })
end }]]

--- What a row has registered with `ui`.
local function look(t, id)
	local effects = {}
	for _, row in t.ctx.plugins.list() do
		for _, effect in if row.id == id then row.effects else {} do
			if effect == "theme" or effect:find("^status:") or effect:find("^card:") then
				table.insert(effects, effect)
			end
		end
	end
	table.sort(effects)
	return effects
end

local function plain(spans)
	local text = ""
	for _, span in spans do
		text ..= span.text
	end
	return text
end

local DRESSED = { "card:*", "status:skin", "theme" }

return {
	["one skin replaces another, and none restores the standard look"] = function(t)
		t.equal(look(t, "skins"), {})
		t.command("/skin paper")
		t.command("/skin phosphor")
		t.equal(look(t, "skins"), DRESSED)
		t.contains(t.command("/skin"), "`phosphor` (in use)")
		t.command("/skin none")
		t.equal(look(t, "skins"), {})
	end,

	["the choice is remembered, and so is none"] = function(t)
		t.turn("hi", { "hello" })
		for name, expected in { paper = DRESSED, none = {} } do
			t.command(`/skin {name}`)
			t.ctx.plugins.reload("skins")
			t.resume()
			t.equal(look(t, "skins"), expected)
		end
	end,

	["an unknown name suggests a known one"] = function(t)
		t.fails(function()
			t.command("/skin papre")
		end, 'did you mean "paper"')
	end,

	["the shipped skins draw calls and status in their own ways"] = function(t)
		local call = { name = "bash", args = { command = "make\nls" } }
		t.equal(plain(paper.card(call).title), "Running make ; ls")
		t.equal(plain(phosphor.card(call).title), "BASH make ; ls")
		call.result = { text = "", error = false }
		t.equal(plain(paper.card(call).title), "Ran make ; ls")
		call.result.error = true
		t.equal(plain(phosphor.card(call).title), "BASH make ; ls [FAIL]")
		t.equal(phosphor.card({ name = "other", args = { path = 3 } }), nil)

		t.turn("hi", { { text = "hello", usage = { input = 60000, output = 1 } } })
		t.equal(plain(phosphor.status(t.agent)), "MEM [#####.....]")
		t.equal(plain(paper.status(t.agent)), "§ work")
	end,

	["another plugin's skin goes and comes back with that plugin"] = function(t)
		t.mount("neon", NEON)
		t.command("/skin neon")
		t.equal(look(t, "neon"), { "theme" })
		t.ctx.plugins.disable("neon")
		t.contains(t.command("/skin"), "`none` (in use)")
		t.ctx.plugins.enable("neon")
		t.equal(look(t, "neon"), { "theme" })
		t.command("/skin paper")
		t.equal(look(t, "neon"), {})
	end,

	["a skin has only its own plugin's rights, and one that fails leaves the old one on"] = function(t)
		t.mount("neon", NEON)
		t.command("/skin paper")
		t.fails(function()
			t.command("/skin nosy")
		end, "observe = true")
		t.contains(t.command("/skin"), "`paper` (in use)")
		t.equal(look(t, "skins"), DRESSED)
	end,

	["a skin may not take a name that is in use"] = function(t)
		t.contains(t.mount("neon", (NEON:gsub('"neon"', '"paper"'))).error, "is taken")
	end,
}
