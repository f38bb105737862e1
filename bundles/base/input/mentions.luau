--!strict
-- Attaches the files that a message names with `@`.

local image = require("../lib/image")
local mention = require("../lib/mention")
local text = require("@wrench/text")

local MAX_MENTIONS = 1000
local MAX_PUNCTUATION = 8
local MAX_FILES = 20
local MAX_BYTES = 200000

--- A refused path counts, so that the user hears why it is not attached.
local function is_file(fs: Fs, name: string): boolean
	local ok, stat = pcall(fs.stat, name)
	if not ok then
		return string.find(tostring(stat), "denied:", 1, true) ~= nil
	end
	return stat ~= nil and stat.kind == "file"
end

--- The sentence's punctuation comes off one mark at a time, since a name may end in some of its own.
local function file_named(fs: Fs, written: string): string?
	if not string.find(written, "%P") then
		return nil
	end
	for marks = 0, MAX_PUNCTUATION do
		local name = string.sub(written, 1, #written - marks)
		if is_file(fs, name) then
			return name
		elseif not string.find(name, "[.,;:!?)%]'\"]", -1) then
			break
		end
	end
	return nil
end

--- Whatever names no file, such as `@someone` or a decorator, is left as text.
local function mentioned(fs: Fs, message: string): { string }
	local names: { string } = {}
	for index, written in mention.find_all(message) do
		if index > MAX_MENTIONS then
			break
		end
		local name = file_named(fs, written)
		if name and not table.find(names, name) then
			table.insert(names, name)
		end
	end
	return names
end

--- Whole lines of a page of `read`, and where to go on.
local function fitted(page: string, bytes: number): string
	if #page <= bytes then
		return page
	end
	local kept = string.match(text.head(page, math.max(bytes, 0)), "^.*\n") or ""
	local _, lines = string.gsub(kept, "\n", "")
	return `{kept}[more follows: read on with offset {lines + 1}]`
end

local function attach_mentions(
	ctx: Context,
	agent: Agent,
	message: string,
	given: { Image }
): { text: string, images: { Image }? }
	local parts: { string } = { message }
	local images: { Image } = table.clone(given)
	-- A byte for each token is about a quarter of the window.
	local left = math.min(agent.usage().context_window, MAX_BYTES)

	--- Images go through `read` too, so that guards and rules have their say.
	local function attach(name: string): string
		local page, data = ctx.tools.call("read", { path = name })
		if type(data) == "table" and data.media_type then
			images[#images + 1] = image.load(ctx.fs, data.path, data.media_type :: string)
			return `[@{name} is attached as an image]`
		end
		local content = fitted(page, left)
		left -= #content
		return `<file path="{name}">\n{content}\n</file>`
	end

	for index, name in mentioned(ctx.fs, message) do
		if index > MAX_FILES then
			ctx.ui.notify(`Only the first {MAX_FILES} files are attached.`, "warning")
			break
		end
		local ok, result = pcall(attach, name)
		if not ok then
			ctx.ui.notify(`@{name} is not attached: {result}`, "warning")
		end
		parts[#parts + 1] = if ok then result :: string else `[@{name} is not attached: {result}]`
	end
	return { text = table.concat(parts, "\n\n"), images = if #images > 0 then images else nil }
end

return attach_mentions
