--!strict
-- A full screen for any result, reasoning or subagent of the session.

local document = require("./document")
local entries = require("./entries")
local rows = require("./rows")
local search = require("./search")
local viewport = require("./viewport")

--- The title, the footer, and a rule beside each.
local FRAME_ROWS = 4

type Pager = {
	ctx: Context,
	agent: Agent,
	entries: { entries.Entry },
	index: number,
	--- Of the entry at `index`, once it has been looked at.
	view: viewport.Viewport?,
	layout: viewport.Layout,
	--- The search that is being typed.
	typed: string?,
	--- Stands in the footer until the next key.
	notice: string?,
}

local pager = {}

local function view_of(state: Pager, index: number): viewport.Viewport
	return viewport.new(document.of(state.ctx, state.agent, state.entries[index], state.layout.width))
end

local function current(state: Pager): viewport.Viewport
	while not state.view do
		local index = state.index
		local view = view_of(state, index)
		-- A key may have been handled while a subagent's log was read.
		if state.index == index then
			state.view = state.view or view
		end
	end
	return state.view :: viewport.Viewport
end

local function step(state: Pager, by: number)
	if state.entries[state.index + by] then
		state.index += by
		state.view = nil
	end
end

--- Goes on through the other entries, and round to where it began. `direction` is 1 or -1.
local function find_next(state: Pager, direction: number)
	local query = state.layout.query
	if not query then
		return
	end
	local view = current(state)
	local index = state.index
	local line = search.find(view.lines, query, if view.match then view.match + direction else view.top.line, direction)
	for _ = 1, #state.entries do
		if line then
			break
		end
		index = (index + direction - 1) % #state.entries + 1
		if search.may_hold(state.entries[index], query) then
			view = view_of(state, index)
			line = search.find(view.lines, query, if direction > 0 then 1 else #view.lines, direction)
		end
	end
	if not line then
		state.notice = `"{query}" is in no entry`
		return
	end
	state.index = index
	state.view = view
	viewport.show_match(view, line, state.layout)
end

local function type_search(state: Pager, typed: string, key: string)
	if key == "enter" then
		state.typed = nil
		state.layout.query = if typed ~= "" then typed else nil
		current(state).match = nil
		find_next(state, 1)
	elseif key == "escape" or key == "backspace" and typed == "" then
		state.typed = nil
	elseif key == "backspace" then
		state.typed = string.sub(typed, 1, (utf8.offset(typed, -1) :: number) - 1)
	elseif key == "space" then
		state.typed = `{typed} `
	elseif utf8.len(key) == 1 then
		state.typed = typed .. key
	end
end

local function rows_to_scroll(key: string, page: number): number?
	local amounts: { [string]: number } = {
		down = 1,
		j = 1,
		up = -1,
		k = -1,
		pagedown = page,
		space = page,
		["ctrl+f"] = page,
		pageup = -page,
		b = -page,
		["ctrl+b"] = -page,
		["ctrl+d"] = page // 2,
		["ctrl+u"] = -(page // 2),
	}
	return amounts[key]
end

local function navigate(state: Pager, key: string)
	local amount = rows_to_scroll(key, state.layout.height)
	if amount then
		viewport.scroll(current(state), amount, state.layout)
	elseif key == "g" or key == "home" then
		viewport.to_start(current(state))
	elseif key == "G" or key == "end" then
		current(state).match = nil
		viewport.to_end(current(state), state.layout)
	elseif key == "left" or key == "h" then
		step(state, -1)
	elseif key == "right" or key == "l" then
		step(state, 1)
	elseif key == "/" then
		state.typed = ""
	elseif key == "n" or key == "N" then
		find_next(state, if key == "n" then 1 else -1)
	end
end

--- With as many hints as fit.
local function footer(state: Pager, first: number, last: number, total: number): StyledLine
	if state.typed then
		return { { text = "/", style = "accent" }, { text = state.typed }, { text = " ", style = "reverse" } }
	elseif state.notice then
		return { { text = state.notice, style = "warning" } }
	end
	local line: StyledLine = { { text = `‹ {state.index} of {#state.entries} ›`, style = "accent" } }
	local lines = `  {first}-{last}/{total}`
	local hints = {
		"q closes",
		"←→ entries",
		if state.layout.query then "n/N matches" else "/ searches",
		"↑↓ g G scroll",
	}
	if state.entries[state.index].session then
		table.insert(hints, 2, "Enter opens its steps")
	end
	table.insert(line, { text = lines, style = "muted" })
	for _, hint in hints do
		if rows.width(line) + rows.width(` · {hint}`) <= state.layout.width then
			table.insert(line, { text = ` · {hint}`, style = "muted" })
		end
	end
	return line
end

local function draw(state: Pager, width: number, height: number): { StyledLine }
	state.layout.width = width
	state.layout.height = math.max(height - FRAME_ROWS, 1)
	local view = current(state)
	local shown, last = viewport.draw(view, state.layout)
	local rule: StyledLine = { { text = string.rep("─", width), style = "border" } }
	local screen: { StyledLine } = { entries.title(state.entries[state.index], width), rule }
	for row = 1, state.layout.height do
		screen[#screen + 1] = shown[row] or { { text = "" } }
	end
	table.insert(screen, rule)
	table.insert(screen, footer(state, view.top.line, last, #view.lines))
	return screen
end

local function is_own_key(ctx: Context, key: string): boolean
	for _, info in ctx.ui.keys() do
		if info.name == "expand" and table.find(info.keys, key) then
			return true
		end
	end
	return false
end

--- True if it was closed by the key that opens it, which also closes the pagers under it.
local function open(ctx: Context, agent: Agent, found: { entries.Entry }): boolean
	local state: Pager =
		{ ctx = ctx, agent = agent, entries = found, index = #found, layout = { width = 80, height = 20 } }

	local function open_steps(session: string): boolean
		local has_log, steps = pcall(entries.read, ctx, agent, session)
		if has_log and #steps > 0 then
			return open(ctx, agent, steps)
		end
		state.notice = "It has no steps to show"
		return false
	end

	local function press(key: string, close: (result: any?) -> ()): boolean?
		local session = found[state.index].session
		state.notice = nil
		if state.typed then
			type_search(state, state.typed, key)
		elseif key == "q" or key == "escape" then
			close(false)
		elseif is_own_key(ctx, key) or key == "enter" and session and open_steps(session) then
			close(true)
		else
			navigate(state, key)
		end
		return true
	end

	return true
		== ctx.ui.overlay({
			place = "screen",
			key = press,
			draw = function(_: Agent, width: number, height: number): Lines?
				return draw(state, width, height) :: any
			end,
		})
end

function pager.register(ctx: Context)
	entries.note_subagents(ctx)
	local is_open = false
	ctx.ui.key({
		key = "ctrl+o",
		name = "expand",
		description = "Read results, reasoning and subagents in full",
		run = function(agent: Agent): boolean?
			-- A second press may come while a long log is still being read.
			if is_open then
				return true
			end
			ctx.scope(function(scope: Context)
				scope.effect(function()
					is_open = true
					return function()
						is_open = false
					end
				end)
				local found = entries.read(ctx, agent, agent.id)
				if #found == 0 then
					ctx.ui.notify("There is no result or reasoning to expand yet.")
				else
					open(ctx, agent, found)
				end
			end)
			return true
		end,
	})
end

return pager
