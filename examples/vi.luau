--!strict
-- A key and an overlay: Esc puts the editor in vi's normal mode.

-- Most of vi is another name for an action of the editor's. /keys lists them.
local MOTIONS: { [string]: string } = {
	h = "left",
	l = "right",
	b = "word-left",
	e = "word-right",
	["0"] = "line-start",
	["$"] = "line-end",
}
local ACTIONS: { [string]: string } = { j = "down", k = "up", u = "undo", ["ctrl+r"] = "redo" }
local SHORTHANDS: { [string]: string } = { x = "dl", D = "d$", C = "c$", s = "cl", cw = "ce" }
-- These go back to typing, after a motion.
local INSERTS: { [string]: string } = { i = "", a = "l", I = "0", A = "$" }

local function draft(ui: Ui): (string, number)
	local text, cursor = ui.draft()
	return text or "", cursor or 0
end

--- Whether a line ends just before the cursor (0), or at it (1).
local function is_edge(ui: Ui, offset: number): boolean
	local text, cursor = draft(ui)
	return string.match(string.sub(text, cursor + offset, cursor + offset), "^\n?$") ~= nil
end

local function move(ui: Ui, motion: string)
	if (motion == "h" and is_edge(ui, 0)) or (motion == "l" and is_edge(ui, 1)) then
		return
	end
	local text, cursor = draft(ui)
	if motion == "w" then
		local word = string.match(text, "^[%w_\128-\255]+%s*", cursor + 1) or string.match(text, "^%p*%s*", cursor + 1)
		ui.set_draft(text, cursor + #(word or ""))
	elseif MOTIONS[motion] then
		ui.act(MOTIONS[motion])
	end
end

--- Deletes what a motion passes over. One `set_draft` is one step to undo.
local function delete(ui: Ui, keys: string)
	local is_line = keys == "dd" or keys == "cc"
	move(ui, if is_line then "0" else "")
	local text, from = draft(ui)
	move(ui, if is_line then "$" else string.sub(keys, 2))
	local _, to = draft(ui)
	if keys == "dd" and to < #text then
		to += 1
	elseif keys == "dd" then
		from = math.max(from - 1, 0)
	end
	local start = math.min(from, to)
	-- Undo comes back to where the cursor was.
	ui.set_draft(text, start)
	ui.set_draft(string.sub(text, 1, start) .. string.sub(text, math.max(from, to) + 1), start)
end

--- Returns whether typing goes on.
local function perform(ui: Ui, keys: string): boolean
	if ACTIONS[keys] then
		ui.act(ACTIONS[keys])
	elseif string.match(keys, "^[cd][cdhlbew0$]$") then
		delete(ui, keys)
	elseif keys == "e" then
		-- The editor's cursor is between characters, and vi's is on one.
		move(ui, "l")
		move(ui, "e")
		move(ui, "h")
	else
		move(ui, INSERTS[keys] or keys)
	end
	local is_typing = INSERTS[keys] ~= nil or string.match(keys, "^c[chlbe0$]$") ~= nil
	if not is_typing and is_edge(ui, 1) then
		move(ui, "h")
	end
	return is_typing
end

local function normal_mode(ui: Ui)
	local operator = ""
	ui.overlay({
		-- The editor stays in sight, while the overlay gets its keys.
		place = "below",
		draw = function(): Lines?
			local mode: Styled = { { text = `  NORMAL {operator}`, style = "accent bold" } }
			return mode
		end,
		key = function(key: string, close: () -> ()): boolean?
			local keys = operator .. key
			operator = if keys == "c" or keys == "d" then keys else ""
			if key == "enter" then
				close()
			end
			-- False passes a key on, so Enter sends, Esc stops a turn, and arrows and Ctrl keys work as ever.
			if utf8.len(key) ~= 1 and key ~= "space" and not ACTIONS[key] then
				return false
			end
			if operator == "" and perform(ui, SHORTHANDS[keys] or keys) then
				close()
			end
			return true
		end,
	})
end

local plugin: Plugin = {
	inject = { "ui" },
	permissions = { input = true },
	apply = function(ctx: Context)
		local is_normal = false
		ctx.ui.key({
			key = "escape",
			name = "vi-normal",
			description = "Go to vi's normal mode",
			run = function(agent: Agent): boolean?
				if is_normal or agent.busy then
					return false
				end
				is_normal = true
				move(ctx.ui, "h")
				-- This waits until the overlay is closed.
				normal_mode(ctx.ui)
				is_normal = false
				return true
			end,
		})
	end,
}

return plugin
