local terminal = require("./terminal")
local text = require("@wrench/text")

local function panel(ctx, name, lines, options)
	local spec = table.clone(options or {})
	spec.name = name
	spec.draw = function()
		return lines
	end
	return ctx.ui.panel(spec)
end

local function overlay(t, place, keys)
	return terminal.run(t, function()
		return t.ctx.ui.overlay({
			place = place,
			draw = function(_, width, height)
				return { `board of {width} by {height}`, `got {table.concat(keys, ",")}.` }
			end,
			key = function(key, close)
				table.insert(keys, key)
				if key == "q" then
					close({ score = 7 })
				end
				assert(key ~= "!", "a bad key")
				return key ~= "p"
			end,
		})
	end)
end

local function expect_only_its_own_loss(t, complaint)
	panel(t.ctx, "sound", "still here")
	terminal.wait_for(t, complaint)
	t.type("typing on")
	terminal.in_order(t, "still here", "typing on")
	t.equal(#string.split(t.screen(), complaint), 2)
end

local EVERYTHING = [[
	ctx.ui.panel({ name = "mine", draw = function() return "my panel" end })
	ctx.ui.key({ key = "x", description = "Swallow it", run = function() end })
	ctx.ui.bind("line-start", { "f6" })
	ctx.ui.complete({ trigger = "%", items = { { label = "%percent" } } })
	ctx.ui.on_paste(function() return "replaced" end)
	ctx.spawn(function()
		ctx.ui.overlay({ place = "below", draw = function() return "my overlay" end, key = function() return false end })
	end)
]]

return {
	["panels stand above or below the editor, by order and then by name"] = function(t)
		panel(t.ctx, "under", "fourth", { place = "below" })
		panel(t.ctx, "b", "third")
		panel(t.ctx, "a", "second")
		panel(t.ctx, "z", "first", { order = -1 })
		t.type("draft")
		terminal.in_order(t, "first\nsecond\nthird\n", "draft", "fourth")
	end,

	["a panel draws text, spans or a list of either, and takes no room for nothing"] = function(t)
		local empty = t.screen()
		panel(t.ctx, "a", nil)
		panel(t.ctx, "b", {})
		t.equal(t.screen(), empty)
		panel(t.ctx, "c", "one\ntwo")
		panel(t.ctx, "d", { { text = "th", style = "bold" }, { text = "ree" } })
		panel(t.ctx, "e", { "four", { { text = "fi" }, { text = "ve" } }, "", "\27[2Jsix\7" })
		t.contains(t.screen(), "one\ntwo\nthree\nfour\nfive\n\nsix\n")
	end,

	["a draw may return false for nothing"] = function(t)
		local empty = t.screen()
		panel(t.ctx, "hidden", false)
		t.screen()
		t.equal(t.screen(), empty)
	end,

	["a panel may fill its width, and is cut at the edge and after 12 lines"] = function(t)
		t.ctx.ui.panel({
			name = "large",
			draw = function(_, width)
				return { `{string.rep("=", width - 1)}>`, string.rep("漢", 300), string.rep("row\n", 27) .. "last" }
			end,
		})
		for _, columns in { 40, 200 } do
			local rows = text.lines(string.match(t.screen(columns), "\n(=+>.*)"))
			assert(#rows[1] >= columns - 1 and text.width(rows[2]) <= columns, rows[2])
			t.contains(rows[12], "19 more lines")
		end
	end,

	["panels give way to the editor on a low screen"] = function(t)
		panel(t.ctx, "above", string.rep("up\n", 11))
		panel(t.ctx, "below", string.rep("down\n", 11), { place = "below" })
		t.type("my draft")
		t.contains(t.screen(40, 8), "my draft")
	end,

	-- Looking at the screen would itself draw, so this one listens to the drawing function.
	["a panel is drawn again after its plugin's own timer"] = function(t)
		local drawn = t.ctx.channel({ capacity = 10000 })
		t.ctx.on("clock/drawn", drawn.send)
		t.screen()
		terminal.mount(
			t,
			"clock",
			[[local ticks = 0
			ctx.every(20, function() ticks += 1 end)
			ctx.ui.panel({ name = "clock", draw = function() ctx.emit("clock/drawn", ticks) return `tick {ticks}` end })]]
		)
		local seen = drawn.receive()
		for _ = 1, 5 do
			local before = seen
			repeat
				seen = drawn.receive()
			until seen > before
		end
		t.contains(t.screen(), "tick ")
	end,

	["a draw that raises costs only its panel, and is reported once"] = function(t)
		t.screen(200)
		terminal.mount(t, "faulty", 'ctx.ui.panel({ name = "faulty", draw = function() error("out of ink") end })')
		expect_only_its_own_loss(t, "out of ink")
	end,

	["a draw that returns nonsense costs only its panel"] = function(t)
		t.screen(200)
		panel(t.ctx, "faulty", { { words = true } })
		expect_only_its_own_loss(t, "the panel `faulty` failed")
	end,

	["a draw that never returns costs only its panel"] = function(t)
		t.screen(200)
		terminal.mount(t, "stuck", 'ctx.ui.panel({ name = "stuck", draw = function() ctx.channel().receive() end })')
		expect_only_its_own_loss(t, "took too long")
	end,

	["a draw that loops for ever costs only its panel"] = function(t)
		terminal.mount(t, "busy", 'ctx.ui.panel({ name = "busy", draw = function() while true do end end })')
		t.patch('[[row]]\nid = "busy"\ncpu_ms = 100')
		panel(t.ctx, "sound", "still here")
		terminal.wait_for(t, "the panel `busy` failed")
		t.type("typing on")
		terminal.in_order(t, "still here", "typing on")
	end,

	["a draw cannot write"] = function(t)
		terminal.mount(t, "writer", 'ctx.ui.panel({ name = "w", draw = function() ctx.fs.write("made", "") end })')
		terminal.wait_for(t, "denied:")
		t.equal(t.ctx.fs.stat("made"), nil)
	end,

	["a reload replaces a panel, and an undo removes one"] = function(t)
		terminal.mount(t, "mine", 'ctx.ui.panel({ name = "mine", draw = function() return "old words" end })')
		local remove = panel(t.ctx, "other", "other words")
		terminal.in_order(t, "old words", "other words")
		terminal.mount(t, "mine", 'ctx.ui.panel({ name = "mine", draw = function() return "new words" end })')
		remove()
		t.contains(t.screen(), "new words")
		t.lacks(t.screen(), "old words")
		t.lacks(t.screen(), "other words")
	end,

	["unloading leaves no panel, overlay, key, binding, completion or handler of pastes"] = function(t)
		t.screen()
		local keys = t.ctx.ui.keys()
		terminal.mount(t, "mine", EVERYTHING)
		terminal.wait_for(t, "my overlay")
		t.contains(t.screen(), "my panel")
		t.ctx.plugins.disable("mine")
		t.paste("pasted ")
		t.type("x %")
		t.press("f6")
		t.equal(terminal.draft(t), "pasted x %|")
		for _, trace in { "my panel", "my overlay", "%percent", "failed" } do
			t.lacks(t.screen(), trace)
		end
		t.equal(t.ctx.ui.keys(), keys)
	end,

	["what is made through agent.ctx is that session's alone"] = function(t)
		local other = t.ctx.agents.open()
		for name, agent in { first = t.agent, second = other } do
			panel(agent.ctx, "own", `panel of the {name}`)
			agent.ctx.ui.key({
				key = "f6",
				description = "Say whose",
				run = function()
					t.ctx.ui.set_draft(`{t.ctx.ui.draft()}{name} `)
					return false
				end,
			})
		end
		t.press("f6")
		t.contains(t.screen(), "panel of the first")
		t.lacks(t.screen(), "panel of the second")
		t.ctx.ui.focus(other)
		terminal.wait_for(t, "panel of the second")
		t.lacks(t.screen(), "panel of the first")
		t.press("f6")
		t.equal(terminal.draft(t), "first second |")
	end,

	["an overlay takes the keys, and returns what it is closed with"] = function(t)
		local keys = {}
		local closed = overlay(t, nil, keys)
		t.press("a", "A", "space", "escape", "enter", "ctrl+d", "shift+tab", "é")
		t.contains(t.screen(), "got a,A,space,escape,enter,ctrl+d,shift+tab,é.")
		t.press("q")
		t.equal(closed.value, { score = 7 })
		t.lacks(t.screen(), "board of")
		t.equal(terminal.draft(t), "|")
	end,

	["Ctrl+C closes an overlay unseen"] = function(t)
		local keys = {}
		local closed = overlay(t, "screen", keys)
		t.press("ctrl+c")
		t.equal(closed, { is_over = true })
		t.equal(keys, {})
	end,

	["an overlay hides the editor, or stands below it and passes keys on"] = function(t)
		overlay(t, "editor", {})
		t.ctx.ui.set_draft("my draft")
		t.lacks(t.screen(), "my draft")
		t.press("q", "ctrl+u")
		overlay(t, "below", {})
		t.type("apbp")
		terminal.in_order(t, "pp\n", "got a,p,b,p.")
	end,

	["a paste does not land in a draft that an overlay hides"] = function(t)
		overlay(t, "screen", {})
		t.paste("stray")
		t.press("q")
		t.equal(terminal.draft(t), "|")
	end,

	["an overlay can have the whole screen, and gives back what was printed meanwhile"] = function(t)
		overlay(t, "screen", {})
		t.ctx.ui.notify("news")
		assert(string.match(t.screen(40, 10), "^board of %d+ by 10\ngot %.$"), t.screen())
		t.press("q")
		terminal.in_order(t, "/try", "news")
	end,

	["an overlay whose handler raises is reported, and goes on"] = function(t)
		local closed = overlay(t, nil, {})
		t.screen(200)
		t.press("!")
		t.contains(t.screen(), "a bad key")
		t.press("q")
		t.equal(closed.value, { score = 7 })
	end,

	["an overlay ends with the task that waits for it"] = function(t)
		t.screen()
		local stop = t.ctx.spawn(function()
			t.ctx.ui.overlay({
				draw = function()
					return "for a while"
				end,
				key = function() end,
			})
		end)
		terminal.wait_for(t, "for a while")
		stop()
		t.type("mine")
		t.equal(terminal.draft(t), "mine|")
	end,
}
