--!strict
-- Tells which of the changes during a command were made by another session.

local shared_log = require("./shared_log")

--- A call that began this long ago and never ended is taken to have died with its process.
local MAX_OPEN_NANOSECONDS = 3600e9

export type Changes = (from: string, to: string) -> { [string]: Change }

--- "theirs": another session wrote the file, and nothing else changed it. "unknown": either may have.
export type Owner = "theirs" | "unknown"

local attribution = {}

--- The id of a snapshot starts with its time.
local function time_of(snapshot: string): number
	return tonumber(string.sub(snapshot, 1, 16), 16) or 0
end

local function overlaps(other: shared_log.SharedCall, before: string, after: string): boolean
	local ended = if other.after then time_of(other.after) else time_of(other.before) + MAX_OPEN_NANOSECONDS
	return time_of(other.before) < time_of(after) and ended > time_of(before)
end

--- The files that other sessions may have changed between two snapshots.
function attribution.owners(
	changes: Changes,
	others: { shared_log.SharedCall },
	before: string,
	after: string
): { [string]: Owner }
	local owners: { [string]: Owner } = {}
	-- For each file that only declared writes explain so far, the snapshot after the last of them.
	local explained: { [string]: string } = {}
	for _, other in others do
		if not overlaps(other, before, after) then
			continue
		end
		for file in changes(other.before, other.after or after) do
			local follows = owners[file] ~= "unknown" and not changes(explained[file] or before, other.before)[file]
			if other.exact and follows then
				owners[file] = "theirs"
				explained[file] = other.after or after
			else
				owners[file] = "unknown"
			end
		end
	end
	for file, last in explained do
		if changes(last, after)[file] then
			owners[file] = "unknown"
		end
	end
	return owners
end

return attribution
