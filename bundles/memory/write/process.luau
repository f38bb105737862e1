--!strict
-- Whether a process still runs, as far as /proc tells.

--- `gone` is true only if the process has certainly ended. `started` tells it from a later one with the same pid.
export type Status = { gone: boolean, started: string? }

--- Positions in /proc/PID/stat, counted from the field after the program's name.
local STATE_FIELD = 1
local START_TIME_FIELD = 20

--- Where /proc is missing, or belongs to another pid namespace, living processes would seem gone.
local function has_proc(ctx: Context): boolean
	return ctx.fs.resolve("/proc/self") == `/proc/{ctx.app.info().pid}`
end

local process = {}

--- `pid` comes from a lock file, so it may be anything.
function process.status(ctx: Context, pid: unknown): Status
	if type(pid) ~= "number" or not has_proc(ctx) then
		return { gone = false }
	end
	local ok, stat = pcall(ctx.fs.read, `/proc/{pid}/stat`, nil)
	if not ok then
		return { gone = string.find(stat, "^not_found:") ~= nil }
	end
	-- The program's name may hold spaces and brackets.
	local fields = string.split(string.match(stat, "^.*%) (.*)$") or "", " ")
	return { gone = fields[STATE_FIELD] == "Z", started = fields[START_TIME_FIELD] }
end

return process
