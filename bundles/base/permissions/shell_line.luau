--!strict
-- Everything that a bash line would run or redirect into, however it is written.

local path = require("@wrench/path")
local shell = require("@wrench/shell")
local wrappers = require("./wrappers")

-- Past these limits the rest of a line counts as unknown.
local MAX_DEPTH = 8
local MAX_COMMANDS = 2000
local MAX_FOLDERS = 32
local MAX_OPTION_WORDS = 16

local UNKNOWN_FILE = "(unknown)"
local NOT_FILES = { "/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2" }

--- `text` is the command as written, which an allow must match. A deny or ask may also match one of `forms`.
type SimpleCommand = { text: string, forms: { string }, unsure: boolean }

--- `folders` are those that it may change to, in order; `moves` is true even if none of them is known.
type Line = { commands: { SimpleCommand }, writes: { string }, folders: { string }, moves: boolean }

--- The command without the path to its program, and without options before a subcommand: `git -C x push` is `git push`.
local function forms_of(program: string, words: { string }): { string }
	local forms = { table.concat(words, " ") }
	for first = 2, math.min(#words + 1, MAX_OPTION_WORDS) do
		local after_option = first > 2 and string.find(words[first - 1], "^[-+]")
		local after_value = first > 3 and string.find(words[first - 2], "^%-")
		if first > 2 and not after_option and not after_value then
			break
		elseif first <= #words then
			table.insert(forms, `{program} {table.concat(words, " ", first)}`)
		elseif first == 2 then
			table.insert(forms, program)
		end
	end
	return forms
end

local function add_unknown(line: Line, text: string)
	table.insert(line.commands, { text = text, forms = { text }, unsure = true })
	if string.find(text, ">", 1, true) then
		table.insert(line.writes, UNKNOWN_FILE)
	end
end

local add_script: (line: Line, script: string, depth: number) -> ()

local function add_command(line: Line, command: ShellCommand, depth: number)
	local words = table.clone(command.words)
	local written = table.clone(command.assignments)
	-- env and sudo take assignments as arguments.
	while depth > 0 and words[1] and string.find(words[1], "^[^/]+=") do
		table.insert(written, table.remove(words, 1) :: string)
	end
	for index, word in words do
		-- Quoted, or a program named "git status" would pass for git.
		table.insert(written, if index == 1 and string.find(word, "%s") then shell.quote(word) else word)
	end
	local text = table.concat(written, " ")
	if depth > MAX_DEPTH or #line.commands > MAX_COMMANDS then
		add_unknown(line, text)
		return
	end

	local program = path.basename(words[1] or "")
	local inner = wrappers.unwrap(program, words)
	table.insert(
		line.commands,
		{ text = text, forms = forms_of(program, words), unsure = command.dynamic or inner.unsure }
	)

	line.moves = line.moves or inner.moves or program == "cd" or program == "pushd" or program == "popd"
	if program == "cd" or program == "pushd" then
		table.insert(line.folders, if #words > 1 then words[#words] else "~")
	end
	for _, inner_words in inner.commands do
		add_command(line, { words = inner_words, assignments = {}, dynamic = false }, depth + 1)
	end
	for _, script in inner.scripts do
		add_script(line, script, depth + 1)
	end
end

function add_script(line: Line, script: string, depth: number)
	local parsed = shell.parse(script)
	if not parsed then
		add_unknown(line, script)
		return
	end
	for _, command in parsed.commands do
		add_command(line, command, depth)
	end
	for _, target in parsed.writes do
		if not table.find(NOT_FILES, target) then
			table.insert(line.writes, target)
		end
	end
end

local function absolute(paths: Paths, folder: string, target: string): string
	if target == "~" or string.sub(target, 1, 2) == "~/" then
		return paths.home .. string.sub(target, 2)
	end
	-- Not path.join, which would drop a `..` before the link ahead of it is followed.
	return if string.sub(target, 1, 1) == "/" then target else `{folder}/{target}`
end

--- The commands of a line, and each file that it may redirect into.
local function analyse(script: string, paths: Paths): ({ SimpleCommand }, { { path: string, unsure: boolean } })
	local line: Line = { commands = {}, writes = {}, folders = {}, moves = false }
	add_script(line, script, 0)

	-- Any `cd` may or may not have happened by the time of a redirect.
	local folders = { paths.workspace }
	for _, target in line.folders do
		for index = 1, math.min(#folders, MAX_FOLDERS - #folders) do
			table.insert(folders, absolute(paths, folders[index], target))
		end
	end

	local writes: { { path: string, unsure: boolean } } = {}
	for _, target in line.writes do
		local relative = string.find(target, "^[/~]") == nil
		local unsure = string.find(target, "[$`*?[{(]") ~= nil or string.find(target, "^~") ~= nil
		for index = 1, if relative then #folders else 1 do
			local file = absolute(paths, folders[index], target)
			table.insert(writes, { path = file, unsure = unsure or (relative and line.moves) })
		end
	end
	return line.commands, writes
end

return analyse
