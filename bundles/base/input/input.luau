--!strict
-- `!command` and `@path` in what the user types. Text that a plugin sends is never treated so.

local attach_mentions = require("./mentions")

--- The longest that a listener may take. Ctrl-C cancels the turn, and with it the listener and its call.
local INPUT_TIMEOUT = 600000
local COMMAND_SECONDS = 590

--- An earlier listener may have set `handled`.
type Input = AgentInput & { handled: boolean? }

local function is_typed(input: Input): boolean
	return not input.source and not input.handled and not input.agent.parent
end

--- Tells of the command that is running, once.
local function report(ctx: Context, agent: Agent, result: { text: string, error: boolean, data: any })
	local command: string? = agent.state.command
	if not command then
		return
	end
	agent.state.command = nil
	local is_shown = type(result.data) == "table" and result.data.shown == true
	if not is_shown then
		-- The screen says itself that it was interrupted.
		ctx.ui.print(string.match(result.text, "^cancelled: [^\n]*\n(.+)$") or result.text)
	elseif result.error then
		ctx.ui.print(`[{result.data.summary}]`)
	end
	agent.send(`The user ran a command:\n$ {command}\n<output>\n{result.text}\n</output>`, { deliver = "context" })
end

local function run_command(ctx: Context, agent: Agent, command: string)
	if command == "" then
		ctx.ui.notify("Write a command after the !, as in:  !git status", "warning")
		return
	end
	agent.state.command = command
	-- An interrupt ends this function where it stands, but the call's result still has what was printed.
	local stop_listening: Undo
	stop_listening = agent.ctx.on("tools/result", function(event: ToolEvent)
		if event.caller == ctx.id and event.name == "bash" and event.result then
			report(ctx, agent, event.result)
			stop_listening()
		end
	end)
	report(ctx, agent, ctx.tools.try("bash", { command = command, timeout = COMMAND_SECONDS }))
	stop_listening()
end

local plugin: Plugin = {
	name = "input",
	description = "!command runs a command, and @path attaches a file.",
	inject = { "fs", "tools", "ui" },
	permissions = { read = "session", steer = true, tools = { "bash", "read" } },
	apply = function(ctx: Context)
		-- First, so that what other plugins add to the text does not become part of the command.
		ctx.on("agent/input", function(input: Input): any
			local command = string.match(input.text, "^!%s*(.*)$")
			local is_markdown_image = string.find(input.text, "^!%b[]%(") ~= nil
			if not command or is_markdown_image or not is_typed(input) then
				return nil
			end
			run_command(ctx, input.agent, command)
			return { handled = true }
		end, { order = -1000, timeout = INPUT_TIMEOUT })

		-- Last, so that other plugins do not take a file's text for the user's words.
		ctx.on("agent/input", function(input: Input): any
			if not string.find(input.text, "@", 1, true) or not is_typed(input) then
				return nil
			end
			return attach_mentions(ctx, input.agent, input.text, input.images)
		end, { order = 1000, timeout = INPUT_TIMEOUT })
	end,
}

return plugin
