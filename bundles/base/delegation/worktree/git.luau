--!strict
-- Runs one verb of git.sh.txt, confined like any command of a plugin.

local SCRIPT = require("./git.sh.txt")
local text = require("@wrench/text")

local TIMEOUT = 540000
local MAX_OUTPUT = 8000000
local MAX_ERROR = 2000

--- Returns what it printed. Raises with what it complained of.
local function git(ctx: Context, words: { string }, stdin: string?): string
	-- A file keeps the command line short enough to read, where each command takes an approval.
	local file = `{ctx.paths.data}/worktree.sh`
	ctx.fs.write(file, SCRIPT)
	local command = { "bash", file, table.unpack(words) }
	local exit = ctx.exec.run(command, { stdin = stdin, timeout = TIMEOUT, max_bytes = MAX_OUTPUT })
	if exit.timed_out then
		error("git took too long", 0)
	elseif exit.code ~= 0 then
		error(text.excerpt(text.trim(exit.stderr), MAX_ERROR), 0)
	end
	return exit.stdout
end

return git
