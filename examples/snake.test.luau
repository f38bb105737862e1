--- With a step an hour, only keys move the snake.
local function start(t)
	t.patch('[[row]]\nid = "snake"\nconfig = { pace = 3600000 }')
	t.type("/snake\n")
end

local function effects(t)
	for _, plugin in t.ctx.plugins.list() do
		if plugin.id == "snake" then
			return plugin.effects
		end
	end
	return nil
end

return {
	["food scores, and a wall ends the game"] = function(t)
		start(t)
		t.contains(t.screen(40), "Score 0 · Arrows steer · Esc leaves")
		t.contains(t.screen(), "  · · ██· · · · · ● ·")
		t.press("right", "right", "right", "right", "right", "right")
		t.contains(t.screen(), "Score 1")
		t.press("up", "up", "up", "up", "up")
		t.contains(t.screen(), "Game over")
	end,

	["the snake cannot turn back on itself"] = function(t)
		start(t)
		local before = t.screen()
		t.press("left")
		t.equal(t.screen(), before)
	end,

	["Esc leaves the score, and neither board nor timer"] = function(t)
		start(t)
		t.press("escape")
		t.contains(t.screen(), "You scored 0.")
		t.lacks(t.screen(), "██")
		t.equal(effects(t), { "command:snake" })
	end,
}
