--!strict
-- Whether a line of shell runs a program that a person has to see and answer.
-- A wrong yes costs little, since the program still runs, so the lists are generous.

local path = require("@wrench/path")
local shell = require("@wrench/shell")

local wrappers = require("../permissions/wrappers")

type Set = { [string]: boolean }

local MAX_DEPTH = 5

local function set_of(...: string): Set
	local set: Set = {}
	for word in string.gmatch(table.concat({ ... }, " "), "%S+") do
		set[word] = true
	end
	return set
end

local ALWAYS = set_of(
	"vi vim nvim view vimdiff nano pico emacs emacsclient micro hx helix kak joe mg ne ed visudo vipw sudoedit",
	"$EDITOR $VISUAL $PAGER $SHELL ${EDITOR} ${VISUAL} ${PAGER} ${SHELL} editor sensible-editor",
	"less more most pager man info top htop btop atop iotop nvtop glances watch ncdu",
	"ssh mosh sftp scp ftp telnet ssh-add ssh-keygen ssh-copy-id sudo su doas passwd gpg pass kinit",
	"fzf sk peco tig lazygit gitui lazydocker k9s ranger nnn lf yazi mc vifm tmux screen zellij",
	"mutt neomutt w3m lynx links dialog whiptail gdb lldb pdb ipdb ipython bpython pgcli mycli litecli"
)

--- They prompt unless they are given a script, as a file or after an option.
local INTERPRETERS = set_of(
	"sh bash zsh dash ksh fish nu pwsh python pypy node deno bun ruby irb pry lua luajit luau",
	"ghci erl iex julia R scala clj clojure sbcl guile racket ocaml utop jshell bc"
)

--- They prompt unless they are given a statement, or one argument more than a database.
local DATABASE_SHELLS = set_of("psql mysql mariadb mongo mongosh")
local FILE_DATABASE_SHELLS = set_of("sqlite sqlite3 duckdb")
local STATEMENT_OPTIONS = set_of("-c -e -f -l --command --execute --eval --file --list")

local CONTAINER_TOOLS = set_of("docker podman nerdctl kubectl oc")
local ASKING_WORDS = set_of("login adduser configure edit init create console")
--- Programs with subcommands, of which those in ASKING_WORDS ask questions.
local ASKING_TOOLS = set_of("gh glab npm pnpm yarn aws az gcloud docker podman kubectl heroku vercel fly rails wrench")

local INFORMATION_OPTIONS = set_of("--version --help")
local GIT_VALUE_OPTIONS = set_of("-C -c --git-dir --work-tree")
local GIT_PATCH_COMMANDS = set_of("add checkout commit reset restore stash")

local function has_any(args: { string }, set: Set): boolean
	for _, arg in args do
		if set[string.match(arg, "^[^=]*") or arg] then
			return true
		end
	end
	return false
end

--- Whether one of `letters` is among the short options, as the m of `-am`, or one of the `long` ones is given.
local function has_option(args: { string }, letters: string, long: string): boolean
	for _, arg in args do
		if letters ~= "" and string.find(arg, `^%-%a*[{letters}]`) then
			return true
		end
	end
	return has_any(args, set_of(long))
end

local function operands(args: { string }): { string }
	local found: { string } = {}
	for _, arg in args do
		if string.sub(arg, 1, 1) ~= "-" then
			table.insert(found, arg)
		end
	end
	return found
end

local function git_asks(all: { string }): boolean
	local at = 1
	while all[at] and string.sub(all[at], 1, 1) == "-" do
		at += if GIT_VALUE_OPTIONS[all[at]] then 2 else 1
	end
	local command = all[at] or ""
	local args = table.move(all, at + 1, #all, 1, {})
	if GIT_PATCH_COMMANDS[command] and has_option(args, "p", "--patch --interactive") then
		return true
	elseif command == "commit" then
		local has_message = has_option(args, "mFC", "--message --file --reuse-message --fixup --no-edit")
		return not has_message or has_any(args, set_of("-e --edit"))
	elseif command == "rebase" then
		return has_option(args, "i", "--interactive --edit-todo --continue")
	elseif command == "add" or command == "clean" or command == "config" then
		return has_any(args, set_of("-i -e --interactive --edit"))
	elseif command == "tag" then
		return has_option(args, "as", "--annotate --sign") and not has_option(args, "mF", "--message --file")
	elseif command == "revert" then
		return not has_option(args, "n", "--no-edit --no-commit --abort")
	end
	return command == "mergetool" or command == "difftool"
end

local function asks(program: string, args: { string }): boolean
	local unversioned = string.match(program, "^(.-)[%d.]*$") or program
	local words = operands(args)
	if has_any(args, INFORMATION_OPTIONS) then
		return false
	elseif ALWAYS[program] then
		return true
	elseif INTERPRETERS[unversioned] then
		return #words == 0 or args[1] == "-i" or words[1] == "repl" or words[1] == "pdb"
	elseif DATABASE_SHELLS[program] then
		return not has_any(args, STATEMENT_OPTIONS)
	elseif FILE_DATABASE_SHELLS[program] then
		return #words <= 1
	elseif program == "redis-cli" then
		-- Its options take one value each, and what is left is a command.
		return #words <= #args - #words
	elseif program == "git" then
		return git_asks(args)
	elseif program == "crontab" then
		return has_option(args, "e", "")
	elseif CONTAINER_TOOLS[program] and has_any(args, set_of("-it -ti --tty")) then
		return true
	end
	return ASKING_TOOLS[program] == true and has_any({ words[1], words[2] }, ASKING_WORDS)
end

--- An entry is a program, or a program and its first arguments.
local function is_listed(listed: { string }, program: string, args: { string }): boolean
	local line = `{program} {table.concat(args, " ")} `
	for _, entry in listed do
		if string.sub(line, 1, #entry + 1) == `{entry} ` then
			return true
		end
	end
	return false
end

local function commands_in(line: string): { { string } }
	local parsed = shell.parse(line)
	local commands: { { string } } = {}
	if parsed then
		for index, command in parsed.commands do
			commands[index] = command.words
		end
	end
	return commands
end

local function any_asks(commands: { { string } }, listed: { string }, depth: number): boolean
	if depth > MAX_DEPTH then
		return false
	end
	for _, words in commands do
		local start = 1
		-- What `env` runs starts with its assignments.
		while words[start] and string.find(words[start], "^[%w_]+=") do
			start += 1
		end
		local command = table.move(words, start, #words, 1, {})
		if #command == 0 then
			continue
		end
		local program = path.basename(command[1])
		local args = table.move(command, 2, #command, 1, {})
		if is_listed(listed, program, args) or asks(program, args) then
			return true
		end
		local inner = wrappers.unwrap(program, command)
		if any_asks(inner.commands, listed, depth + 1) then
			return true
		end
		for _, script in inner.scripts do
			if any_asks(commands_in(script), listed, depth + 1) then
				return true
			end
		end
	end
	return false
end

--- `listed` has the user's own additions.
local function needs_terminal(line: string, listed: { string }): boolean
	return any_asks(commands_in(line), listed, 1)
end

return needs_terminal
