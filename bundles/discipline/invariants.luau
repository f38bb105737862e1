--!strict

local command = require("./lib/command")
local format = require("./features/format")
local path = require("@wrench/path")
local regex = require("@wrench/regex")
local shell = require("@wrench/shell")
local state_machine = require("./features/state_machine")

type Turn = { worked: boolean, reminded: boolean }

local BOOKKEEPING: { [string]: boolean } = { update_feature = true, agent_discipline_init = true }
local WRITING_PROGRAMS: { [string]: boolean } = { rm = true, mv = true, tee = true, truncate = true }

local function changes_arguments(words: { string }): boolean
	local in_place = words[1] == "sed" and regex.test([[ (-[a-zA-Z]*i|--in-place)]], table.concat(words, " "))
	return in_place or WRITING_PROGRAMS[words[1] or ""] == true
end

local function append(list: { string }, items: { string }, first: number?)
	table.move(items, first or 1, #items, #list + 1, list)
end

--- Only the usual ways to change a file: any program could do it.
local function written_by_command(line: string): { string }
	local parsed = shell.parse(line)
	if not parsed then
		return {}
	end
	local paths = table.clone(parsed.writes)
	for _, part in parsed.commands do
		if changes_arguments(part.words) then
			append(paths, part.words, 2)
		elseif part.words[1] == "cp" then
			table.insert(paths, part.words[#part.words])
		end
	end
	return paths
end

--- A tool need not declare what it touches, so the arguments `path` and `command` count too.
local function written_by_call(event: ToolEvent): { string }
	local touches: Touches = event.tool.touches or {}
	local paths: { string } = {}
	if type(event.args.path) == "string" then
		table.insert(paths, event.args.path)
	end
	if type(event.args.command) == "string" then
		append(paths, written_by_command(event.args.command))
	end
	append(paths, touches.writes or {})
	for _, line in touches.commands or {} do
		append(paths, written_by_command(line))
	end
	return paths
end

local function is_feature_file(ctx: Context, target: string): boolean
	-- A guard that raises denies, and a path that cannot be resolved is for the tool to refuse.
	local ok, real = pcall(ctx.fs.resolve, target)
	if not ok then
		return false
	elseif real == ctx.fs.resolve(format.LIST) then
		-- With no log the list is hand-kept, and may need mending before it can be imported.
		local log = ctx.fs.stat(format.LOG)
		return log ~= nil and log.size > 0
	end
	local folder = ctx.fs.resolve(format.FOLDER)
	return real == ctx.fs.resolve(format.LOG) or real == path.dirname(folder) or path.relative(real, folder) ~= nil
end

local function guard_files(ctx: Context)
	ctx.on("tools/pre-execute", function(event: ToolEvent): Decision?
		if event.tool.read_only then
			return nil
		end
		for _, target in written_by_call(event) do
			if is_feature_file(ctx, target) then
				return { kind = "deny", reason = `{target} changes only through update_feature and verify_feature` }
			end
		end
		return nil
	end)
end

local function refuse_commands_that_cannot_fail(ctx: Context)
	ctx.on("features/check", function(check: { event: state_machine.Event, previous: state_machine.Feature? }): string?
		local line = check.event.feature.verification or ""
		local matters = check.event.operation == "verify"
			or line ~= (check.previous and check.previous.verification or "")
		if matters and line ~= "" and command.cannot_fail(line) then
			return `\`{line}\` succeeds whatever the code does; give a command that fails until the feature works`
		end
		return nil
	end)
end

--- Once a turn at most, and only after work: a question and its answer need no verification.
local function remind(ctx: Context)
	ctx.on("turn/start", function(event: TurnStart)
		event.agent.state.turn = { worked = false, reminded = false }
	end)
	ctx.on("tools/result", function(event: ToolEvent)
		local turn: Turn? = event.agent.root.state.turn
		local ran = event.decision and event.decision.kind == "allow"
		if turn and ran and event.caller == "model" and not event.tool.read_only and not BOOKKEEPING[event.name] then
			-- A verification that was refused has no data, and has verified nothing.
			local is_verified = event.result ~= nil and event.result.data ~= nil
			turn.worked = event.name ~= "verify_feature" or (turn.worked and not is_verified)
		end
	end)
	ctx.on("agent/turn-stopping", function(event: TurnStopping): string?
		local turn: Turn? = event.agent.state.turn
		if not turn or not turn.worked or turn.reminded then
			return nil
		end
		local ok, listing = pcall(ctx.features.list)
		if not ok or not listing.in_progress or listing.corrupt then
			return nil
		end
		turn.reminded = true
		return `The feature {listing.in_progress} is in progress, and your latest work is unverified. `
			.. "Call verify_feature, or set it blocked, or tell the user plainly what is left."
	end)
end

local plugin: Plugin = {
	name = "discipline-invariants",
	description = "Refuses checks that cannot fail and edits to the feature log, and reminds of unverified work.",
	inject = { "fs" },
	permissions = { read = "session", guard = true, steer = true },
	apply = function(ctx: Context)
		guard_files(ctx)
		refuse_commands_that_cannot_fail(ctx)
		-- Optional, because a guard that waits for a service has every tool call denied.
		ctx.inject({ "features" }, remind)
	end,
}

return plugin
