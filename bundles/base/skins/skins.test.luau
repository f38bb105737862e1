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

--- As WCAG 2 defines it, for two "#rrggbb".
local function contrast(a, b)
	local function luminance(colour)
		local sum = 0.05
		for index, weight in { 0.2126, 0.7152, 0.0722 } do
			local level = tonumber(string.sub(colour, 2 * index, 2 * index + 1), 16) / 255
			sum += weight * (if level <= 0.04045 then level / 12.92 else ((level + 0.055) / 1.055) ^ 2.4)
		end
		return sum
	end
	local ratio = luminance(a) / luminance(b)
	return math.max(ratio, 1 / ratio)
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

	["text on the web page stands out from its ground in each shipped skin, light and dark"] = function(_)
		for _, colours in
			{ paper.theme.web.light, paper.theme.web.dark, phosphor.theme.web.light, phosphor.theme.web.dark }
		do
			for _, ink in
				{ "text", "muted", "accent", "success", "warning", "error", "keyword", "string", "comment", "number" }
			do
				for _, ground in { "background", "surface", "sunken" } do
					assert(contrast(colours[ink], colours[ground]) >= 4.5, `{ink} on {colours[ground]}`)
				end
			end
		end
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
