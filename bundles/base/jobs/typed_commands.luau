--!strict
-- The commands that rules judge when lines are entered on a terminal.

local path = require("@wrench/path")
local shell = require("@wrench/shell")
local typed_line = require("./typed_line")

local SHELLS = { "ash", "bash", "dash", "fish", "ksh", "sh", "zsh" }
local OTHER_PROMPTS = { "^>>>", "^%.%.%.", "^>$", "^%(%a+%+*%)$", "^In %[%d+%]:", "^irb", "^%a+>$" }
--- Known only at run time, as far as rules can tell, so they ask.
local UNKNOWN = "$line_from_history_or_completion"

local typed_commands = {}

--- Whether the command line ends by starting a shell.
function typed_commands.starts_shell(command: string): boolean
	local parsed = shell.parse(command)
	local last = if parsed then parsed.commands[#parsed.commands] else nil
	for _, word in if last then last.words else {} do
		if table.find(SHELLS, path.basename(word)) then
			return true
		end
	end
	return false
end

--- Whether what is typed at this prompt goes to a shell. `otherwise` is the answer where the prompt does not tell.
function typed_commands.is_shell_prompt(prompt: string, otherwise: boolean): boolean
	for _, pattern in OTHER_PROMPTS do
		if string.find(prompt, pattern) then
			return false
		end
	end
	return otherwise or string.find(prompt, "[^=-][$#]$") ~= nil or prompt == "$" or prompt == "#"
end

--- One script, so that a loop or a quotation may span lines. `unfinished` is what the shell has of it so far.
--- Also returns what is unfinished afterwards.
function typed_commands.of_shell(unfinished: string, entered: { typed_line.Entered }): ({ string }, string)
	local commands: { string } = {}
	local script = unfinished
	for _, line in entered do
		script ..= `{line.text}\n`
		if line.unsure or string.find(line.text, "![%w!?-]") or string.find(line.text, "^%^") then
			table.insert(commands, UNKNOWN)
		end
	end
	if #entered == 0 or not string.find(script, "%S") then
		return commands, unfinished
	end
	local is_continued = string.sub(script, -2) == "\\\n"
	table.insert(commands, string.sub(script, 1, if is_continued then -3 else -2))
	return commands, if is_continued then script else ""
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
