--!strict
-- An overlay with a timer: /snake is a game to play while the agent works.

type Game = { snake: { vector }, heading: vector, food: vector, is_over: boolean }

local WIDTH = 17
local HEIGHT = 10
local HEADINGS: { [string]: vector } = {
	up = vector.create(0, -1, 0),
	down = vector.create(0, 1, 0),
	left = vector.create(-1, 0, 0),
	right = vector.create(1, 0, 0),
}

local function step(game: Game)
	local head = game.snake[1] + game.heading
	local is_outside = head.x < 1 or head.x > WIDTH or head.y < 1 or head.y > HEIGHT
	if game.is_over or is_outside or table.find(game.snake, head) then
		game.is_over = true
		return
	end
	table.insert(game.snake, 1, head)
	if head == game.food then
		game.food = vector.create(math.random(WIDTH), math.random(HEIGHT), 0)
	else
		table.remove(game.snake)
	end
end

local function draw(game: Game): Lines
	local hint = if game.is_over then "Game over" else "Arrows steer"
	local lines: { Styled } = {}
	lines[1] = {
		{ text = `  Score {#game.snake - 1}`, style = "bold" },
		{ text = ` · {hint} · Esc leaves`, style = "muted" },
	}
	for y = 1, HEIGHT do
		-- A cell is two columns, which is about square.
		local row: StyledLine = { { text = "  " } }
		for x = 1, WIDTH do
			local cell = vector.create(x, y, 0)
			if cell == game.food then
				table.insert(row, { text = "● ", style = "warning" })
			elseif table.find(game.snake, cell) then
				table.insert(row, { text = "██", style = if game.is_over then "error" else "success" })
			else
				table.insert(row, { text = "· ", style = "border" })
			end
		end
		table.insert(lines, row)
	end
	return lines
end

local function play(ctx: Context, pace: number): number
	local game: Game =
		{ snake = { vector.create(3, 5, 0) }, heading = HEADINGS.right, food = vector.create(9, 5, 0), is_over = false }
	-- Nothing asks for a redraw: one follows whenever the plugin has run.
	ctx.every(pace, function()
		step(game)
	end)
	ctx.ui.overlay({
		draw = function(): Lines?
			return draw(game)
		end,
		key = function(key: string, close: () -> ()): boolean?
			if key == "escape" then
				close()
			elseif HEADINGS[key] and HEADINGS[key] ~= -game.heading then
				game.heading = HEADINGS[key]
				step(game)
			end
			return true
		end,
	})
	return #game.snake - 1
end

local plugin: Plugin = {
	inject = { "commands", "ui" },
	permissions = { input = true },
	config = { type = "object", properties = { pace = { type = "integer", minimum = 20, default = 200 } } },
	apply = function(ctx: Context, config: { pace: number })
		ctx.commands.register({
			name = "snake",
			description = "Play snake",
			during_turn = true,
			run = function(): string?
				-- The timer ends with the scope, however the game does.
				local score = ctx.scope(function(scope: Context)
					return play(scope, config.pace)
				end)
				return `You scored {score}.`
			end,
		})
	end,
}

return plugin
