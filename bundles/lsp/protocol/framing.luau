--!strict
-- The base protocol: headers, an empty line, and as many bytes as Content-Length says.

local MAX_HEADER = 65536
local MAX_BODY = 16000000

local framing = {}

function framing.encode(body: string): string
	return `Content-Length: {#body}\r\n\r\n{body}`
end

--- Returns a function that takes the next bytes of a stream, and gives the bodies that they complete.
--- It passes over stray text before a header, such as a wrapper script prints, and raises if there is no end to that.
function framing.decoder(): (chunk: string) -> { string }
	local unread = ""
	return function(chunk: string): { string }
		unread ..= chunk
		local bodies: { string } = {}
		local start = 1
		while true do
			local _, header_end = string.find(unread, "\r\n\r\n", start, true)
			if (header_end or #unread) - start > MAX_HEADER then
				error("what it prints is not the Language Server Protocol", 0)
			elseif not header_end then
				break
			end
			local header = string.lower(string.sub(unread, start, header_end))
			local length = tonumber(string.match(header, "content%-length: *(%d+)") or "0") :: number
			if length > MAX_BODY then
				error(`it sent a message of more than {MAX_BODY} bytes`, 0)
			elseif header_end + length > #unread then
				break
			end
			table.insert(bodies, string.sub(unread, header_end + 1, header_end + length))
			start = header_end + length + 1
		end
		unread = string.sub(unread, start)
		return bodies
	end
end

return framing
