--!strict

local text = require("@wrench/text")

local MAX_BYTES = 200

--- What a call is about, on one line; nil if its arguments are not of the usual kind.
local function subject_of(args: any): string?
	local subject = args.command or args.pattern or args.path or args.url
	if type(subject) ~= "string" then
		return nil
	end
	local line = string.gsub(text.head(subject, MAX_BYTES), "\n", " ; ")
	return if #subject > MAX_BYTES then `{line}...` else line
end

return subject_of
