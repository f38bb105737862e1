--!strict

local encoding = require("@wrench/encoding")
local random = require("@wrench/random")

local uuid = {}

--- A version 4 UUID without dashes.
function uuid.v4(): string
	local bytes = { string.byte(random.bytes(16), 1, 16) }
	-- RFC 9562 fixes the high bits of these two: the version, and the variant.
	bytes[7] = 0x40 + bytes[7] % 0x10
	bytes[9] = 0x80 + bytes[9] % 0x40
	return encoding.hex(string.char(table.unpack(bytes)))
end

return uuid
