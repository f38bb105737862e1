local terminal = require("./terminal")
local text = require("@wrench/text")

local FRUIT = {
	{ label = "apple", detail = "keeps all winter", value = { id = 1 } },
	{ label = "banana", detail = "ripens fast" },
	{ label = "cherry", value = 3 },
}

local function pick(t, options)
	local spec = table.clone(options or {})
	spec.title = "Which fruit?"
	spec.items = spec.items or FRUIT
	return terminal.run(t, function()
		return t.ctx.ui.pick(spec)
	end)
end

return {
	["Enter gives the whole item, and the picker leaves the screen"] = function(t)
		local picked = pick(t)
		terminal.in_order(t, "Which fruit?", "❯ apple   keeps all winter", "  banana  ripens fast", "  cherry")
		t.equal(picked.is_over, false)
		t.press("enter")
		t.equal(picked.value, FRUIT[1])
		t.lacks(t.screen(), "banana")
	end,

	["arrows go round the ends"] = function(t)
		pick(t)
		t.press("up")
		t.contains(t.screen(), "❯ cherry")
		t.press("down", "ctrl+n")
		t.contains(t.screen(), "❯ banana")
	end,

	["typing filters by label and by detail, and never reaches the draft"] = function(t)
		local picked = pick(t)
		t.type("CHY")
		t.contains(t.screen(), "❯ cherry")
		t.lacks(t.screen(), "apple")
		t.press("ctrl+u")
		t.contains(t.screen(), "apple")
		t.paste("ripens")
		t.press("enter")
		t.equal(picked.value, FRUIT[2])
		t.equal(terminal.draft(t), "|")
	end,

	["Enter picks nothing while nothing fits"] = function(t)
		local picked = pick(t)
		t.type("zzz")
		t.press("down", "pagedown", "enter")
		t.contains(t.screen(), "nothing fits")
		t.equal(picked.is_over, false)
	end,

	["moving in the filter keeps the selection"] = function(t)
		pick(t)
		t.press("down", "left")
		t.contains(t.screen(), "❯ banana")
	end,

	["Esc and Ctrl+C give nil, and leave a turn running"] = function(t)
		terminal.start_turn(t)
		for _, key in { "escape", "ctrl+c" } do
			local picked = pick(t)
			t.press(key)
			t.equal(picked, { is_over = true })
			t.equal(t.agent.busy, true)
		end
	end,

	["selected is where it starts, and is kept within the list"] = function(t)
		for selected, label in { [0] = "apple", [2] = "banana", [99] = "cherry" } do
			local picked = pick(t, { selected = selected })
			t.press("enter")
			t.equal(picked.value.label, label)
		end
	end,

	["many gives what is marked, in the list's order, whatever the filter hides"] = function(t)
		local picked = pick(t, { many = true })
		t.press("up", "tab", "up", "space", "space")
		terminal.in_order(t, "○ apple", "○ banana", "● cherry")
		t.type("app")
		t.press("tab", "enter")
		t.equal(picked.value, { FRUIT[1], FRUIT[3] })
	end,

	["many with no mark gives the selected item, in a list"] = function(t)
		local picked = pick(t, { many = true })
		t.press("down", "enter")
		t.equal(picked.value, { FRUIT[2] })
	end,

	["items with one label stay apart"] = function(t)
		local picked = pick(t, { items = { { label = "same", value = 1 }, { label = "same", value = 2 } } })
		t.press("down", "enter")
		t.equal(picked.value.value, 2)
	end,

	["the preview follows the selection, and may fill its width"] = function(t)
		pick(t, {
			preview = function(item, width)
				return { `about {item.label}`, `{string.rep("=", width - 1)}>` }
			end,
		})
		for _, columns in { 40, 200 } do
			t.contains(t.screen(columns), "=>")
		end
		t.contains(t.screen(), "about apple")
		t.press("down")
		t.contains(t.screen(), "about banana")
		t.lacks(t.screen(), "about apple")
	end,

	["a preview that raises is reported, and the item can be picked"] = function(t)
		local picked = pick(t, {
			preview = function()
				error("no picture")
			end,
		})
		terminal.wait_for(t, "no picture")
		t.press("enter")
		t.equal(picked.value, FRUIT[1])
	end,

	["a long list of wide labels scrolls, and fits a small screen"] = function(t)
		local items = {}
		for index = 1, 1000 do
			items[index] = { label = `{index} {string.rep("漢", 30)}`, detail = "more" }
		end
		pick(t, { items = items, selected = 500 })
		local screen = t.screen(40, 12)
		terminal.in_order(t, "Which fruit?", "❯ 500 漢", "500 of 1000")
		for _, row in text.lines(string.match(screen, "Which fruit.*")) do
			assert(text.width(row) <= 40, row)
		end
	end,

	["a picker that opens in mid-word leaves the keys to the draft, until Tab"] = function(t)
		t.type("hel")
		local picked = t.ctx.channel()
		t.ctx.spawn(function()
			picked.send(t.ctx.ui.pick({ title = "Which fruit?", items = FRUIT }))
		end)
		terminal.wait_for(t, "Which fruit?")
		t.type("lo")
		t.press("tab", "down", "enter")
		t.equal(picked.receive(), FRUIT[2])
		t.equal(terminal.draft(t), "hello|")
	end,

	["with no items it gives nil at once"] = function(t)
		t.equal(pick(t, { items = {} }), { is_over = true })
	end,

	["without a screen it is a plain question"] = function(t)
		t.answer("cherry", "apple, cherry", "durian")
		t.equal(t.ctx.ui.pick({ title = "Which fruit?", items = FRUIT }), FRUIT[3])
		t.contains(t.shown[#t.shown], "Which fruit?")
		t.contains(t.shown[#t.shown], "banana")
		t.equal(t.ctx.ui.pick({ title = "Which?", items = FRUIT, many = true }), { FRUIT[1], FRUIT[3] })
		t.equal(t.ctx.ui.pick({ title = "Which?", items = FRUIT }), nil)
		t.equal(t.ctx.ui.pick({ title = "Nobody answers", items = FRUIT }), nil)
	end,

	["a slip in its description names the key"] = function(t)
		t.fails(function()
			t.ctx.ui.pick({ title = "Which?", items = FRUIT, multiple = true })
		end, "multiple")
		t.fails(function()
			t.ctx.ui.pick({ title = "Which?", items = { { name = "apple" } } })
		end, "label")
		t.fails(function()
			t.ctx.ui.pick({ title = "Which?", items = { "apple" } })
		end, "label")
	end,
}
