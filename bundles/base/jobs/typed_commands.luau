--!strict
-- The commands that rules judge when lines are entered on a terminal.

local path = require("@wrench/path")
local shell = require("@wrench/shell")
local typed_line = require("./typed_line")

local SHELLS = { "ash", "bash", "dash", "fish", "ksh", "sh", "zsh" }
local OPTIONS_WITH_VALUE = { "^[-+]%a*[oO]$", "^%-%-rcfile$", "^%-%-init%-file$" }
--- A bare `>` is not among them, since a shell shows it too.
local OTHER_PROMPTS = { "^>>>", "^%.%.%.", "^%(%a+%+*%)$", "^In %[%d+%]:", "^irb", "^%a+>$" }
--- Known only at run time, as far as rules can tell, so they ask.
local UNKNOWN = "$line_from_history_or_completion"

local typed_commands = {}

local function matches_any(subject: string, patterns: { string }): boolean
	for _, pattern in patterns do
		if string.find(subject, pattern) then
			return true
		end
	end
	return false
end

--- Whether a shell with the arguments from `first` on takes its commands from the terminal.
local function reads_commands(words: { string }, first: number): boolean
	local has_command = false
	local at = first
	while words[at] and string.find(words[at], "^[-+]") do
		if string.find(words[at], "^%-%a*s%a*$") then
			return true
		end
		has_command = has_command or string.find(words[at], "^%-%a*c%a*$") ~= nil
		at += if matches_any(words[at], OPTIONS_WITH_VALUE) then 2 else 1
	end
	return at > #words or has_command and typed_commands.starts_shell(words[at])
end

--- Whether the command line ends by starting a shell that has no script to run.
function typed_commands.starts_shell(command: string): boolean
	local parsed = shell.parse(command)
	local last = if parsed then parsed.commands[#parsed.commands] else nil
	local words: { string } = if last then last.words else {}
	for index, word in words do
		if table.find(SHELLS, path.basename(word)) and reads_commands(words, index + 1) then
			return true
		end
	end
	return false
end

--- Whether it looks like the prompt at which a shell begins a new command.
function typed_commands.is_first_prompt(prompt: string): boolean
	return string.find(prompt, "[^=-][$#]$") ~= nil or prompt == "$" or prompt == "#"
end

--- Whether what is typed at this prompt goes to a shell. `otherwise` is the answer where the prompt does not tell.
function typed_commands.is_shell_prompt(prompt: string, otherwise: boolean): boolean
	return typed_commands.is_first_prompt(prompt) or otherwise and not matches_any(prompt, OTHER_PROMPTS)
end

--- Whether the last line ends in a backslash.
function typed_commands.is_continued(script: string): boolean
	return string.sub(script, -2) == "\\\n"
end

--- The longest run of whole commands at the start of `unfinished` and these lines, and the number of lines in it.
local function finished_part(unfinished: string, lines: { string }): (string?, number)
	for count = #lines, 1, -1 do
		local script = unfinished .. table.concat(lines, "\n", 1, count)
		if shell.parse(script) then
			return script, count
		end
	end
	return nil, 0
end

--- One script, so that a loop or a quotation may span lines. `unfinished` is what the shell has of it so far.
--- Also returns what is unfinished afterwards.
function typed_commands.of_shell(unfinished: string, entered: { typed_line.Entered }): ({ string }, string)
	local commands: { string } = {}
	local lines: { string } = {}
	for index, line in entered do
		lines[index] = line.text
		if line.unsure or string.find(line.text, "![%w!?-]") or string.find(line.text, "^%^") then
			table.insert(commands, UNKNOWN)
		end
	end
	if #lines == 0 or not string.find(unfinished .. table.concat(lines), "%S") then
		return commands, unfinished
	end

	local finished, count = finished_part(unfinished, lines)
	if finished then
		table.insert(commands, finished)
	end
	if count == #lines then
		return commands, ""
	end
	local rest = `{if finished then "" else unfinished}{table.concat(lines, "\n", count + 1)}\n`
	table.insert(commands, string.sub(rest, 1, if typed_commands.is_continued(rest) then -3 else -2))
	-- If the rest begins with a syntax error, the shell runs each later line by itself.
	for index = count + 1, #lines do
		if string.find(lines[index], "%S") and shell.parse(lines[index]) then
			table.insert(commands, lines[index])
		end
	end
	return commands, rest
end

--- Each word is quoted, since `x[0]`, `$a` and `a > b` mean something else outside a shell.
local function add_literally(commands: { string }, text: string)
	local parsed = shell.parse(text)
	local found: { { string } } = {}
	if parsed then
		for _, command in parsed.commands do
			table.insert(found, command.words)
		end
	else
		table.insert(found, string.split(string.match(text, "%S.*") or "", " "))
	end
	for _, words in found do
		local quoted: { string } = {}
		for index, word in words do
			quoted[index] = `'{(string.gsub(word, "'", "'\\''"))}'`
		end
		if #quoted > 0 then
			table.insert(commands, table.concat(quoted, " "))
		end
	end
end

--- For a program that is no shell: whatever reads as a command, also after the `!` or `:!` that hands it to one.
function typed_commands.of_other(entered: { typed_line.Entered }): { string }
	local commands: { string } = {}
	for _, line in entered do
		add_literally(commands, line.text)
		local escaped = string.match(line.text, "^%s*\\?!(.*)") or string.match(line.text, ":[%w%%., ]*!(.*)")
		if escaped then
			add_literally(commands, escaped)
		end
	end
	return commands
end

return typed_commands
