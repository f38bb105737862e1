--!strict
-- The terminal of a job: typing on it, and waiting for its screen to settle.

local keys = require("./keys")
local regex = require("@wrench/regex")
local screen_text = require("./screen_text")
local text = require("@wrench/text")
local time = require("@wrench/time")
local typed_commands = require("./typed_commands")
local typed_line = require("./typed_line")

local QUIET_AT_PROMPT_MS = 300
--- With the cursor at the start of a line, a program is more likely at work than waiting for keys.
local QUIET_ELSEWHERE_MS = 3000
local LOOK_INTERVAL_MS = 20
local WRITE_TIMEOUT_MS = 10000
local DRAIN_MS = 5000
local MAX_SCROLLED = 30000

export type Terminal = {
	process: Process,
	seen: screen_text.Seen,
	--- What has scrolled off and has not been told yet.
	scrolled: string,
	application_cursor: boolean,
	is_full_screen: boolean,
	line: typed_line.Line,
	--- If it is not, a program may have taken those keys one by one, and the line is not what it seems.
	is_line_shown: boolean,
	--- The start of a shell command that goes on in the next line.
	unfinished: string,
	--- Whether the job is a shell, or one has been typed into.
	has_shell: boolean,
	at_shell: boolean,
	at_first_prompt: boolean,
	is_drained: boolean,
}

--- `pattern` ends the wait, in place of quiet. With `needs_output`, quiet counts only once something has come.
export type Wait = { ms: number, pattern: string?, needs_output: boolean? }

local job_terminal = {}

function job_terminal.new(process: Process, command: string): Terminal
	local started_shell = typed_commands.starts_shell(command)
	return {
		process = process,
		seen = { lines = {} },
		scrolled = "",
		application_cursor = false,
		is_full_screen = false,
		line = typed_line.empty(),
		is_line_shown = true,
		unfinished = "",
		has_shell = started_shell,
		at_shell = started_shell,
		at_first_prompt = false,
		is_drained = false,
	}
end

--- Learns from the screen what kind of program gets the next keys.
local function note_reader(terminal: Terminal, screen: TerminalScreen)
	if terminal.is_full_screen and not screen.alternate then
		terminal.line = typed_line.empty()
	end
	terminal.is_full_screen = screen.alternate
	terminal.application_cursor = screen.application_cursor
	local pending = text.trim(terminal.line.before .. terminal.line.after)
	terminal.is_line_shown = pending == "" or string.sub(screen.text, -#pending) == pending
	if screen.alternate then
		terminal.at_shell = false
	elseif pending == "" or not terminal.is_line_shown then
		local prompt = screen.rows[screen.cursor.row]
		terminal.at_first_prompt = typed_commands.is_first_prompt(prompt)
		terminal.at_shell = terminal.unfinished ~= "" or typed_commands.is_shell_prompt(prompt, terminal.has_shell)
	end
end

local function look(terminal: Terminal): TerminalScreen
	local screen = terminal.process.screen()
	local scrolled = terminal.scrolled .. screen.scrolled
	if #scrolled > MAX_SCROLLED then
		local start = text.head(scrolled, MAX_SCROLLED // 3)
		scrolled = `{start}\n[output omitted]\n{text.tail(scrolled, MAX_SCROLLED // 2)}`
	end
	terminal.scrolled = scrolled
	screen.scrolled = scrolled
	note_reader(terminal, screen)
	return screen
end

--- A full screen is searched whole, since what is waited for may have been there all along.
local function shows(terminal: Terminal, screen: TerminalScreen, pattern: string): boolean
	local shown = if screen.alternate then screen.text else screen_text.news(table.clone(terminal.seen), screen)
	-- The space after a prompt is not on the screen's text, but is often in the pattern.
	return regex.test(`(?m){pattern}`, shown) or regex.test(`(?m){pattern}`, `{shown} `)
end

--- Returns false if the time ran out first.
function job_terminal.settle(ctx: Context, terminal: Terminal, wait: Wait): boolean
	local deadline = time.now() + wait.ms
	local has_output = false
	while true do
		local screen = look(terminal)
		local left = deadline - time.now()
		if wait.pattern and shows(terminal, screen, wait.pattern) then
			return true
		elseif left <= 0 then
			return false
		end
		local is_at_prompt = has_output and (screen.alternate or screen.cursor.column > 1)
		local quiet = if is_at_prompt then QUIET_AT_PROMPT_MS else QUIET_ELSEWHERE_MS
		local output = terminal.process.read(math.min(quiet, left))
		if not output then
			-- The terminal closes a moment before the exit is known.
			terminal.process.wait(math.min(QUIET_ELSEWHERE_MS, left))
			return true
		elseif output ~= "" then
			has_output = true
			ctx.sleep(LOOK_INTERVAL_MS)
		elseif not wait.pattern and quiet <= left and (has_output or not wait.needs_output) then
			return true
		end
	end
end

--- For a job that has ended: waits until its last output is drawn. What it left behind may keep the terminal open.
function job_terminal.drain(terminal: Terminal)
	local deadline = time.now() + DRAIN_MS
	while not terminal.is_drained do
		terminal.is_drained = not terminal.process.read(DRAIN_MS) or time.now() >= deadline
	end
end

--- What the model has not seen yet; "" if there is nothing.
function job_terminal.news(terminal: Terminal): string
	local screen = look(terminal)
	terminal.scrolled = ""
	return screen_text.news(terminal.seen, screen)
end

--- What typing would do: the commands that it enters, and the line and unfinished command that it leaves.
local function foresee(terminal: Terminal, bytes: string): ({ string }, typed_line.Line, string)
	local start = table.clone(terminal.line)
	start.unsure = start.unsure or not terminal.is_line_shown
	local line, entered = typed_line.follow(start, bytes)
	if not terminal.at_shell then
		return typed_commands.of_other(entered), line, ""
	end
	local commands, unfinished = typed_commands.of_shell(terminal.unfinished, entered)
	local is_interrupted = string.find(bytes, "\3", 1, true) ~= nil
	local is_prompted_anew = terminal.at_first_prompt and not typed_commands.is_continued(terminal.unfinished)
	if terminal.unfinished == "" or not (is_interrupted or is_prompted_anew) then
		return commands, line, unfinished
	end
	-- Ctrl+C or a syntax error drops the unfinished command, so the lines may stand alone.
	local alone, left = typed_commands.of_shell("", entered)
	local is_still_unfinished = string.sub(unfinished, 1, #terminal.unfinished) == terminal.unfinished
	if is_prompted_anew and is_still_unfinished then
		return alone, line, left
	end
	-- The screen may lag behind the keys, so both readings are judged.
	return table.move(alone, 1, #alone, #commands + 1, commands), line, left
end

function job_terminal.commands(terminal: Terminal, spelled: string): { string }
	-- Another program may have come to the front since the last look.
	look(terminal)
	return (foresee(terminal, keys.encode(spelled, terminal.application_cursor)))
end

--- Returns whether it was plain text, which most programs do nothing with until Enter.
function job_terminal.send(ctx: Context, terminal: Terminal, spelled: string): boolean
	local bytes = keys.encode(spelled, terminal.application_cursor)
	local _, line, unfinished = foresee(terminal, bytes)
	local was_full_screen = terminal.is_full_screen
	-- Earlier output must not pass for the answer to these keys.
	terminal.process.read(0)
	local previous = terminal.line
	-- If the call is cancelled half way, nobody knows how much was typed.
	terminal.line = { before = previous.before, after = previous.after, unsure = true }
	local ok, failure = pcall(ctx.timeout, WRITE_TIMEOUT_MS, function()
		terminal.process.write(bytes)
	end)
	if not ok and string.find(tostring(failure), "^timeout:") then
		error("timeout: the program is not reading its input, and got only part of the text; wait, or kill it", 0)
	elseif not ok then
		terminal.line = previous
		error(failure, 0)
	end
	terminal.line = line
	terminal.unfinished = unfinished
	terminal.has_shell = terminal.has_shell or terminal.at_shell
	return not was_full_screen and not string.find(bytes, "%c")
end

return job_terminal
