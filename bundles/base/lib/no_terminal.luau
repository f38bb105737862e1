--!strict
-- Tells the model when a command went differently because it had no terminal.

local path = require("@wrench/path")
local shell = require("@wrench/shell")

local CURE = "to drive it, use job_start with terminal = true, then job's send"
local NO_EDITOR = `no editor ran, so git took its text unchanged; {CURE}`
local NO_TODO_EDITOR = `no editor ran, so the rebase's todo list was not edited; {CURE}, or set GIT_SEQUENCE_EDITOR`
local NO_INPUT = `it wanted a terminal or input, and met end of file; {CURE}`

local REPLS = { "python", "ipython", "node", "deno", "irb", "lua", "ghci", "sqlite", "bash", "sh" }
local SIGNS = {
	"EOFError: EOF when reading a line",
	"\n(Pdb) \n",
	"\n(gdb) quit",
	"is not to a terminal",
	"is not a terminal",
	"is not a TTY",
	"a terminal is required",
}
--- Only the end of the output is searched, where a program that gave up says so.
local SEARCHED_BYTES = 500

local function has(words: { string }, ...: string): boolean
	for _, word in { ... } do
		if table.find(words, word) then
			return true
		end
	end
	return false
end

local function git_remark(words: { string }): string?
	if has(words, "rebase") and has(words, "-i", "--interactive", "--edit-todo") then
		return if has(words, "--autosquash", "--exec", "-x") then nil else NO_TODO_EDITOR
	end
	local is_bare_amend = words[2] == "commit" and words[3] == "--amend" and #words == 3
	return if is_bare_amend then NO_EDITOR else nil
end

local function is_bare_repl(program: string, words: { string }): boolean
	local unversioned = string.match(program, "^(.-)[%d.]*$") or program
	return table.find(REPLS, unversioned) ~= nil and (#words == 1 or words[2] == "-i")
end

local function remark(line: string, output: string): string?
	local has_editor = string.find(string.lower(line), "editor=", 1, true) ~= nil
	local has_input = string.find(line, "[|<]") ~= nil
	local parsed = shell.parse(line)
	for _, command in if parsed then parsed.commands else {} do
		local program = path.basename(command.words[1] or "")
		local about_git = if program == "git" and not has_editor then git_remark(command.words) else nil
		if about_git then
			return about_git
		elseif not has_input and is_bare_repl(program, command.words) then
			return NO_INPUT
		end
	end
	local ending = `\n{string.sub(output, -SEARCHED_BYTES)}\n`
	for _, sign in SIGNS do
		if not has_input and string.find(ending, sign, 1, true) then
			return NO_INPUT
		end
	end
	return nil
end

return remark
