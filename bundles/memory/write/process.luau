--!strict
-- Who we are, and whether another process still runs, as far as /proc tells.

local hash = require("@wrench/hash")
local time = require("@wrench/time")

local process = {}

function process.pid(ctx: Context): number?
	return tonumber(string.match(ctx.fs.resolve("/proc/self"), "^/proc/(%d+)$") or "")
end

--- Whether the process is certainly gone, and otherwise when it started, if that can be seen.
function process.probe(ctx: Context, pid: any): (boolean, string?)
	if type(pid) ~= "number" or not process.pid(ctx) then
		return false, nil
	end
	local ok, stat = pcall(ctx.fs.read, `/proc/{pid}/stat`, nil)
	if not ok then
		return string.find(stat, "not_found:", 1, true) ~= nil, nil
	end
	-- The second field is the program's name, which may hold spaces and brackets.
	local fields = string.split(string.match(stat, "^.*%) (.*)$") or "", " ")
	return fields[1] == "Z", fields[20]
end

--- A version 4 UUID without dashes. The pid keeps apart two processes that start with the same seed.
function process.unique(ctx: Context): string
	local digest = hash.sha256(`{process.pid(ctx)} {time.now()} {os.clock()} {math.random()} {math.random()}`)
	local variant = string.format("%x", math.random(8, 11))
	return `{string.sub(digest, 1, 12)}4{string.sub(digest, 14, 16)}{variant}{string.sub(digest, 18, 32)}`
end

return process
