--!strict
-- The picker of /rewind, with the turns and files that each choice would take back.

local file_list = require("./file_list")
local picker = require("../lib/picker")
local plans = require("./plan")
local turn_log = require("./turn_log")
local words = require("../lib/words")

local MAX_GIST = 200
local MAX_FILE_ROWS = 7

local turn_picker = {}

local function describe_files(ctx: Context, agent: Agent, turns: { turn_log.Turn }): { StyledLine }
	local count = words.counted(#turns, "turn")
	local changes = plans.net_changes(ctx, agent, turn_log.calls(turns))
	if #changes == 0 then
		return { picker.span(`Takes back {count}, with no recorded change to files`, "muted") }
	end
	local rows = file_list.rows(ctx, changes, MAX_FILE_ROWS)
	table.insert(rows, 1, picker.span(`Takes back {count} and {words.counted(#changes, "file")}`, "muted"))
	return rows
end

--- The number of the first turn to take back.
function turn_picker.choose(ctx: Context, agent: Agent, all: { turn_log.Turn }): number?
	local items: { Item } = {}
	for number, turn in all do
		local padding = string.rep(" ", #tostring(#all) - #tostring(number))
		items[number] = { label = `{padding}{number}  {words.gist(turn.text, MAX_GIST)}`, value = number }
	end

	local described: { [number]: { StyledLine } } = {}
	local chosen = ctx.ui.pick({
		title = "Go back to before which turn?",
		items = items,
		selected = #items,
		preview = function(item: Item, width: number): Lines?
			local first: number = item.value
			if not described[first] then
				local ok, result = pcall(describe_files, ctx, agent, table.move(all, first, #all, 1, {}))
				described[first] = if ok
					then result
					else { picker.span(`The files are not known: {result}`, "warning") }
			end
			local lines: { Styled } = {}
			local prompt = picker.span(words.gist(all[first].text, MAX_GIST), "bold")
			picker.add_beside(lines, picker.span("› ", "accent"), prompt, width, 2)
			for _, row in described[first] do
				table.insert(lines, row)
			end
			return lines
		end,
	})
	return chosen and chosen.value
end

return turn_picker
