--!strict
-- A session on one line. Its id comes first, so a line that the user picks tells which it is.

local text = require("@wrench/text")
local time = require("@wrench/time")

local MAX_TITLE = 60

return function(session: SessionInfo): string
	local title = text.head((string.gsub(session.title, "%s+", " ")), MAX_TITLE)
	return `{session.id}  {time.format(session.modified, "%Y-%m-%d %H:%M")}  {title}`
end
