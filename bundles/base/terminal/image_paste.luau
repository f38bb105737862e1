--!strict
-- A terminal pastes the path of a file that is dropped on it. That of an image becomes a mention, which attaches it.

local image = require("../lib/image")
local mention = require("../lib/mention")
local regex = require("@wrench/regex")
local shell = require("@wrench/shell")
local text = require("@wrench/text")

local IMAGE_ENDING = [[(?i)\.(png|jpe?g|gif|webp)['"]?$]]
local MAX_BYTES = 8000
local SIGNATURE_BYTES = 16

local image_paste = {}

local function decode_byte(digits: string): string
	return string.char(tonumber(digits, 16) :: number)
end

local function path_of(ctx: Context, word: string): string
	local encoded = string.match(word, "^file://(/.*)$") or string.match(word, "^file://localhost(/.*)$")
	if encoded then
		return (string.gsub(encoded, "%%(%x%x)", decode_byte))
	end
	local below_home = string.match(word, "^~(/.*)$")
	return if below_home then ctx.paths.home .. below_home else word
end

local function is_image(ctx: Context, path: string): boolean
	local ok, start = pcall(function()
		return ctx.fs.read(path, { length = SIGNATURE_BYTES })
	end)
	return ok and image.media_type(start) ~= nil
end

--- nil unless each word names an image.
local function as_mentions(ctx: Context, words: { string }): string?
	local mentions: { string } = {}
	for index, word in words do
		local path = path_of(ctx, word)
		if not is_image(ctx, path) then
			return nil
		end
		mentions[index] = mention.write(path)
	end
	return if #mentions > 0 then table.concat(mentions, " ") else nil
end

--- Most terminals quote or escape paths as a shell would.
local function shell_words(pasted: string): { string }
	local parsed = shell.parse(pasted)
	return if parsed and #parsed.commands == 1 then parsed.commands[1].words else {}
end

local function replace(ctx: Context, paste: string): string?
	local pasted = text.trim(paste)
	if #pasted > MAX_BYTES or not regex.test(IMAGE_ENDING, pasted) then
		return nil
	end
	local draft, cursor = ctx.ui.draft()
	local before = string.sub(draft or "", 1, cursor)
	local is_command = string.find(before, "^%s*[!/]") ~= nil
	if is_command then
		return nil
	end
	local mentions = as_mentions(ctx, text.lines(pasted)) or as_mentions(ctx, shell_words(pasted))
	if not mentions then
		return nil
	elseif string.find(before, "@$") then
		return `{string.sub(mentions, 2)} `
	end
	return if string.find(before, "%S$") then ` {mentions} ` else `{mentions} `
end

function image_paste.register(ctx: Context)
	ctx.ui.on_paste(function(paste: string): string?
		return replace(ctx, paste)
	end)
end

return image_paste
