--!strict

local uri = {}

function uri.from_path(path: string): string
	local encoded = string.gsub(path, "[^%w/._~-]", function(byte: string): string
		return string.format("%%%02X", string.byte(byte))
	end)
	return `file://{encoded}`
end

--- nil unless it names a local file. Servers differ in what they escape, so compare paths and never URIs.
function uri.to_path(address: any): string?
	if type(address) ~= "string" then
		return nil
	end
	local encoded = string.match(address, "^file://(/.*)$") or string.match(address, "^file://localhost(/.*)$")
	if not encoded then
		return nil
	end
	local path = string.gsub(encoded, "%%(%x%x)", function(digits: string): string
		return string.char(tonumber(digits, 16) :: number)
	end)
	return path
end

return uri
