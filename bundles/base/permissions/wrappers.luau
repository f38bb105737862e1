--!strict
-- Programs that run other commands, and how to find those among their arguments.

--- `unsure` means that it may run something besides what is listed. `moves` means in another folder.
export type Inner = { commands: { { string } }, scripts: { string }, unsure: boolean, moves: boolean }

local wrappers = {}

-- The options of programs whose remaining arguments are a command. "=" marks one that takes a value.
-- An option that is not listed might take one too, so after it nothing is sure.
local OPTIONS: { [string]: string } = {
	builtin = "",
	busybox = "",
	command = "-p -v -V",
	doas = "-n -u=",
	env = "- -i -0 -v -u= -C= --ignore-environment --null --unset= --chdir=",
	exec = "-c -l -a=",
	ionice = "-t -c= -n= --class= --classdata=",
	nice = "-n= --adjustment=",
	nohup = "",
	setsid = "-c -f -w --ctty --fork --wait",
	stdbuf = "-i= -o= -e= --input= --output= --error=",
	sudo = "-A -b -E -H -k -n -P -S -C= -D= -g= -p= -u= --preserve-env --non-interactive --chdir= --group= --user=",
	taskset = "-a -c --cpu-list",
	time = "-p -v -f= --portability --verbose --format=",
	timeout = "-v -k= -s= --foreground --preserve-status --verbose --kill-after= --signal=",
	watch = "-b -c -d -e -g -t -n= --interval=",
	xargs = "-0 -r -t -x -a= -d= -E= -I= -L= -n= -P= -s= --null --no-run-if-empty --max-args= --max-procs=",
}

-- These take one argument of their own between the options and the command.
local ONE_OPERAND = { "taskset", "timeout" }

local SHELLS = { "ash", "bash", "dash", "ksh", "sh", "zsh" }

-- These run or redefine commands in ways that are not followed here.
local OPAQUE = string.split(
	"alias chroot chrt coproc csh enable fish flock hash ltrace nsenter parallel pkexec runuser script strace su "
		.. "systemd-run tcsh unshare",
	" "
)

local FIND_ACTIONS = { "-exec", "-execdir", "-ok", "-okdir" }

local function slice(words: { string }, from: number, to: number?): { string }
	return table.move(words, from, to or #words, 1, {})
end

--- The options that `word` gives, and how many words that takes; nil if one is unknown.
local function read_option(known: { string }, word: string): ({ string }, number?)
	if word == "-" or string.sub(word, 1, 2) == "--" then
		local name, equals = string.match(word, "^([^=]*)(=?)")
		if table.find(known, `{name}=`) then
			return { name :: string }, if equals == "" then 2 else 1
		end
		return { name :: string }, if table.find(known, name :: string) then 1 else nil
	end
	local given: { string } = {}
	for index = 2, #word do
		local name = `-{string.sub(word, index, index)}`
		table.insert(given, name)
		if table.find(known, `{name}=`) then
			return given, if index == #word then 2 else 1
		elseif not table.find(known, name) then
			return given, nil
		end
	end
	return given, 1
end

--- Where the command cannot be located, any word may start it, or be a script. A deny must still find it.
local function guess(inner: Inner, words: { string })
	inner.unsure = true
	for index = 2, #words do
		table.insert(inner.commands, slice(words, index))
		if string.find(words[index], "%s") then
			table.insert(inner.scripts, words[index])
			-- As in `alias a='…'` and `--command='…'`.
			local value = string.match(words[index], "^[%w_-]+=(.*)$")
			if value then
				table.insert(inner.scripts, value)
			end
		end
	end
end

local function after_options(inner: Inner, program: string, words: { string })
	local known = string.split(OPTIONS[program], " ")
	local given: { [string]: boolean } = {}
	local at = 2
	while words[at] and string.sub(words[at], 1, 1) == "-" do
		if words[at] == "--" then
			at += 1
			break
		end
		local names, width = read_option(known, words[at])
		if not width then
			guess(inner, words)
			return
		end
		for _, name in names do
			given[name] = true
		end
		at += width
	end
	if table.find(ONE_OPERAND, program) then
		at += 1
	end
	if at > #words or (program == "command" and (given["-v"] or given["-V"])) then
		return
	end

	inner.moves = given["-C"] or given["-D"] or given["--chdir"] or false
	-- xargs adds arguments from its input.
	inner.unsure = program == "xargs"
	if program == "watch" then
		table.insert(inner.scripts, table.concat(words, " ", at))
	else
		table.insert(inner.commands, slice(words, at))
	end
end

local function is_stream(file: string?): boolean
	return file == nil
		or file == "-"
		or string.find(file, "/dev/", 1, true) ~= nil
		or string.find(file, "^/proc/") ~= nil
end

local function in_shell(inner: Inner, words: { string })
	local has_script = false
	local from_input = false
	local at = 2
	while words[at] and string.find(words[at], "^[-+].") do
		local word = words[at]
		at += 1
		if word == "--" then
			break
		elseif word == "--rcfile" or word == "--init-file" then
			at += 1
		elseif string.sub(word, 1, 2) ~= "--" then
			has_script = has_script or string.find(word, "c", 1, true) ~= nil
			from_input = from_input or string.find(word, "s", 1, true) ~= nil
			at += select(2, string.gsub(word, "[oO]", ""))
		end
	end
	if has_script and words[at] then
		table.insert(inner.scripts, words[at])
	end
	inner.unsure = if has_script then words[at] == "-" else from_input or is_stream(words[at])
end

local function in_find(inner: Inner, words: { string })
	local start: number? = nil
	for index, word in words do
		if not start and table.find(FIND_ACTIONS, word) then
			start = index + 1
			inner.moves = inner.moves or string.sub(word, -3) == "dir"
		elseif start and (word == ";" or (word == "+" and words[index - 1] == "{}")) then
			table.insert(inner.commands, slice(words, start, index - 1))
			start = nil
		elseif start and string.find(word, "{}", 1, true) then
			inner.unsure = true
		end
	end
	if start then
		table.insert(inner.commands, slice(words, start))
	end
end

--- What `words` runs besides `program`, which is the last part of the path in its first word.
function wrappers.unwrap(program: string, words: { string }): Inner
	local inner: Inner = { commands = {}, scripts = {}, unsure = false, moves = false }
	if OPTIONS[program] then
		after_options(inner, program, words)
	elseif table.find(SHELLS, program) then
		in_shell(inner, words)
	elseif program == "find" then
		in_find(inner, words)
	elseif program == "eval" or program == "trap" then
		local first = if words[2] == "--" then 3 else 2
		table.insert(inner.scripts, if program == "eval" then table.concat(words, " ", first) else words[first] or "")
	elseif program == "source" or program == "." then
		inner.unsure = is_stream(words[2])
	elseif table.find(OPAQUE, program) then
		guess(inner, words)
	end
	return inner
end

return wrappers
