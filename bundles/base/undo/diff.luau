--!strict
-- /diff: what the last turn or the whole session did to the files.

local path = require("@wrench/path")

local file_list = require("./file_list")
local markdown = require("../lib/markdown")
local picker = require("../lib/picker")
local plans = require("./plan")
local turn_log = require("./turn_log")
local words = require("../lib/words")

local MAX_GIST = 50
local MAX_FILES = 100
local NO_CHANGE = "No turn of this session has left a file changed."

--- In bytes of diff.
type Limits = { each: number, total: number }

local OF_MANY: Limits = { each = 30000, total = 150000 }
local OF_ONE: Limits = { each = 1000000, total = 1000000 }

local diff = {}

local function show(ctx: Context, title: string, changes: { plans.NetChange }, limits: Limits)
	local heading: StyledLine = {
		{ text = title, style = "heading" },
		{ text = ` · {words.counted(#changes, "file")}`, style = "muted" },
	}
	ctx.ui.print(heading, "text")

	local left_out: { StyledLine } = {}
	local room = limits.total
	local hint = ""
	for index = 1, math.min(#changes, MAX_FILES) do
		local file = file_list.diff(ctx, changes[index])
		local hunks = file.hunks or ""
		if hunks == "" or #hunks > math.min(limits.each, room) then
			table.insert(left_out, file_list.row(file, 0))
			if hunks ~= "" and limits ~= OF_ONE then
				hint = " · /diff PATH shows a long one"
			end
			continue
		end
		room -= #hunks
		local old = if file.kind == "added" then "/dev/null" else `a/{file.name}`
		local new = if file.kind == "removed" then "/dev/null" else `b/{file.name}`
		ctx.ui.print(" ", "text")
		ctx.ui.print(`--- {old}\n+++ {new}\n{hunks}`, "diff")
	end
	if #changes > MAX_FILES then
		table.insert(left_out, picker.span(`  and {#changes - MAX_FILES} more`, "muted"))
	end
	if #left_out > 0 then
		file_list.print(ctx, picker.span(`\nNot shown{hint}`, "muted"), left_out)
	end
end

local function show_last_turn(ctx: Context, agent: Agent, turns: { turn_log.Turn }): string?
	for number = #turns, 1, -1 do
		local turn = turns[number]
		local changes = plans.net_changes(ctx, agent, turn.calls)
		if #changes > 0 or turn.failure then
			show(ctx, `Turn {number}: {words.gist(turn.text, MAX_GIST)}`, changes, OF_MANY)
			return if turn.failure then `Some changes were not recorded: {markdown.plain(turn.failure)}` else nil
		end
	end
	return NO_CHANGE
end

local function show_path(ctx: Context, changes: { plans.NetChange }, typed: string): string?
	local workspace = ctx.paths.workspace
	local wanted = path.join(workspace, (string.gsub(typed, "^@", "")))
	local as_typed = path.join(workspace, typed)
	local found: { plans.NetChange } = {}
	for _, change in changes do
		local file = path.join(workspace, change.path)
		if path.relative(file, wanted) or path.relative(file, as_typed) then
			table.insert(found, change)
		end
	end
	if #found == 0 then
		return `This session has not changed {markdown.code(typed)}. \`/diff all\` shows what it has.`
	end
	show(ctx, "This session", found, if #found == 1 then OF_ONE else OF_MANY)
	return nil
end

local function run(ctx: Context, line: string, agent: Agent): string?
	local turns = turn_log.read(ctx, agent)
	if line == "" then
		return show_last_turn(ctx, agent, turns)
	end
	local changes = plans.net_changes(ctx, agent, turn_log.calls(turns))
	if #changes == 0 then
		return NO_CHANGE
	elseif line ~= "all" then
		return show_path(ctx, changes, line)
	end
	show(ctx, "This session", changes, OF_MANY)
	return nil
end

--- Only the last turn's files, since the whole session's take too long to find at each key.
local function complete(ctx: Context, agent: Agent): { string }
	local turns = turn_log.read(ctx, agent)
	local calls = if #turns > 0 then turns[#turns].calls else {}
	local candidates = words.pluck(plans.net_changes(ctx, agent, calls), "path")
	table.insert(candidates, 1, "all")
	return candidates
end

function diff.register(ctx: Context)
	ctx.commands.register({
		name = "diff",
		description = "Show what the last turn changed, or the whole session",
		usage = "[all | PATH]",
		fallback = true,
		during_turn = true,
		run = function(line: string, agent: Agent): string?
			return run(ctx, line, agent)
		end,
		complete = function(_: string, agent: Agent): { string }
			return complete(ctx, agent)
		end,
	})
end

return diff
