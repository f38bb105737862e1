--!strict
-- How the agent's commands are started, in the foreground or as jobs.

local MAX_OUTPUT = 30000

--- Nobody can answer an editor, a pager or a password prompt.
local NON_INTERACTIVE: { [string]: string } = {
	EDITOR = "true",
	VISUAL = "true",
	GIT_EDITOR = "true",
	GIT_SEQUENCE_EDITOR = "true",
	PAGER = "cat",
	GIT_PAGER = "cat",
	MANPAGER = "cat",
	GIT_TERMINAL_PROMPT = "0",
	GCM_INTERACTIVE = "never",
	SSH_ASKPASS_REQUIRE = "never",
	DEBIAN_FRONTEND = "noninteractive",
	TERM = "dumb",
}

local launch = {}

--- `unconfined` is the model's reason for leaving the sandbox. A blank one is none.
function launch.options(unconfined: string?): ExecOptions
	local reason = string.match(unconfined or "", "%S.*")
	return { env = NON_INTERACTIVE, max_bytes = MAX_OUTPUT, unconfined = reason }
end

function launch.ending(exit: { code: number?, signal: number? }): string
	return if exit.code then `exit code {exit.code}` else `ended by signal {exit.signal}`
end

return launch
