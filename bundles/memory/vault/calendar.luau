--!strict
-- Days in local time, written as the vault's file names have them.

local time = require("@wrench/time")

local DAY = 86400000

local calendar = {}

function calendar.today(): string
	return time.format(time.now(), "%Y-%m-%d")
end

--- Counted from noon, since not every day has 24 hours.
function calendar.days_ago(days: number): string
	return time.format((time.parse(calendar.today()) or time.now()) + (0.5 - days) * DAY, "%Y-%m-%d")
end

--- Whole days from the date in a file's name to today; nil if it has none.
function calendar.age(name: string): number?
	local date = string.match(name, "%d%d%d%d%-%d%d%-%d%d")
	local start = if date then time.parse(date) else nil
	return if start then (time.now() - start) // DAY else nil
end

return calendar
