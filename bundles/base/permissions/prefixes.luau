--!strict
-- The start of a command that is worth approving for more than one line, such as `cargo test *`.
-- Only known programs have one: any other might be an interpreter or a wrapper, whose arguments are a command.

local function set_of(words: string): { [string]: boolean }
	local set: { [string]: boolean } = {}
	for word in string.gmatch(words, "%S+") do
		set[word] = true
	end
	return set
end

--- Their name says what they do.
local SINGLE_PURPOSE = set_of([[
	black ctest eslint gofmt jest mocha mypy phpunit prettier pyright pytest rspec rubocop ruff shellcheck tsc unittest vitest
]])

--- Their first argument says what they do.
local WITH_SUBCOMMANDS = set_of([[
	apt apt-get brew bun bundle cargo composer deno docker dotnet gem gh git go gradle ./gradlew helm just kubectl make mix
	mvn ./mvnw npm pip pip3 pnpm podman poetry rustup swift terraform uv yarn zig
]])

--- Subcommands that run whatever follows, or set what is run later.
local RUNNERS = set_of([[
	alias bisect config create debug difftool dlx do env eval exec explore filter-branch init node rebase repl run
	run-script shell ssh submodule tool watch workspace workspaces x
]])

--- These take a second word to say what they do.
local GROUPS = set_of("gh docker:compose docker:container podman:compose podman:container uv:pip")

--- Their `run` takes the name of one of the project's scripts.
local SCRIPT_RUNNERS = set_of("npm pnpm yarn")

local function is_name(word: string?): boolean
	return word ~= nil and string.find(word, "^%a[%w:_-]*$") ~= nil
end

--- How many words, from `first` on, say what the command does.
local function length(words: { string }, first: number): number?
	local program = words[first] or ""
	local subcommand = words[first + 1]
	local next_word = words[first + 2]
	if SINGLE_PURPOSE[program] then
		return 1
	elseif not WITH_SUBCOMMANDS[program] or not is_name(subcommand) then
		return nil
	elseif SCRIPT_RUNNERS[program] and subcommand == "run" then
		return if is_name(next_word) and not RUNNERS[next_word] then 3 else nil
	elseif RUNNERS[subcommand] then
		return nil
	elseif GROUPS[program] or GROUPS[`{program}:{subcommand}`] then
		return if is_name(next_word) and not RUNNERS[next_word] then 3 else nil
	end
	return 2
end

--- The pattern for a simple command, as rules see its text.
local function prefix_of(command: string): string?
	local words = string.split(command, " ")
	local is_module = string.find(words[1], "^python[%d.]*$") ~= nil and words[2] == "-m"
	local skipped = if is_module then 2 else 0
	local count = length(words, skipped + 1)
	return if count then `{table.concat(words, " ", 1, skipped + count)} *` else nil
end

return prefix_of
