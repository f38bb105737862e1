--!strict
-- How the agent's commands are started, in the foreground or as jobs.

local MAX_OUTPUT = 30000

local launch = {}

--- `unconfined` is the model's reason for leaving the sandbox. A blank one is none.
function launch.options(unconfined: string?): ExecOptions
	local reason = string.match(unconfined or "", "%S.*")
	return { unattended = true, max_bytes = MAX_OUTPUT, unconfined = reason }
end

function launch.ending(exit: { code: number?, signal: number? }): string
	return if exit.code then `exit code {exit.code}` else `ended by signal {exit.signal}`
end

return launch
