--!strict
-- Image files, as models take them.

local encoding = require("@wrench/encoding")

--- The most that the host takes. It scales an image down to what providers allow.
local MAX_BYTES = 16000000

local SIGNATURES: { [string]: string } = {
	["image/png"] = "^\x89PNG\r\n\x1A\n",
	["image/jpeg"] = "^\xFF\xD8\xFF",
	["image/gif"] = "^GIF8[79]a",
	["image/webp"] = "^RIFF....WEBP",
}

local image = { MAX_BYTES = MAX_BYTES }

--- The media type that a file's first bytes show, whatever its name; nil if it is no such image.
function image.media_type(start: string): string?
	for media_type, signature in SIGNATURES do
		if string.find(start, signature) then
			return media_type
		end
	end
	return nil
end

function image.load(fs: Fs, path: string, media_type: string): Image
	local content = fs.read(path, { length = MAX_BYTES + 1 })
	if #content > MAX_BYTES then
		error(`limit: {path} is over {MAX_BYTES / 1000000} MB, the most for an image; scale it down`, 0)
	end
	return { media_type = media_type, data = encoding.base64(content) }
end

return image
