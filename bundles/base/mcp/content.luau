--!strict
-- A server's blocks of content, as text and images. What a model cannot take is named in its place.

local encoding = require("@wrench/encoding")
local image = require("../lib/image")
local json = require("@wrench/json")
local text = require("@wrench/text")
local untrusted = require("./untrusted")

local MAX_BLOCKS = 1000
local MAX_IMAGES = 20
local MAX_DETAIL = 500
--- Beside other content, a larger structuredContent is taken to repeat it.
local MAX_COMPARED = 16000
local MAX_LOGGED = 1000000
--- Each plugin that rewrites results has to work through all of it.
local MAX_TEXT = 2000000

local content = {}

--- The bytes decide what is an image: a provider that is haystack a wrong type refuses every later request.
local function binary(data: any, media_type: any, images: { Image }): string
	local kind = untrusted.line(media_type, 100)
	local ok, bytes = pcall(function(): string
		return encoding.from_base64((string.gsub(data, "%s+", "")))
	end)
	if not ok then
		return `[{kind} data left out: it is not base64]`
	end
	local seen: string? = image.media_type(string.sub(bytes, 1, 16))
	if not seen then
		local is_text = not string.find(kind, "^audio/") and utf8.len(bytes) and not string.find(bytes, "\0", 1, true)
		return if is_text then bytes else `[{#bytes} bytes of {kind} data left out: only text and images are passed on]`
	elseif #bytes > image.MAX_BYTES or #images >= MAX_IMAGES then
		return `[An image left out: the limits are {MAX_IMAGES} images of {image.MAX_BYTES / 1000000} MB]`
	end
	table.insert(images, { media_type = seen, data = encoding.base64(bytes) })
	return `[Image {#images}, attached]`
end

--- A resource, a template or a link, on one line.
function content.describe(item: { [string]: any }): string
	local parts = { untrusted.line(item.uri or item.uriTemplate, 2000) }
	for _, key in { "name", "mimeType", "description" } do
		local part = untrusted.line(item[key], MAX_DETAIL)
		if part ~= "" then
			table.insert(parts, part)
		end
	end
	return table.concat(parts, " | ")
end

local function render_block(block: { [string]: any }, images: { Image }): string
	local kind = block.type
	if kind == "text" and type(block.text) == "string" then
		return block.text
	elseif kind == "image" or kind == "audio" then
		return binary(block.data, block.mimeType, images)
	elseif kind == "resource_link" then
		return `[Resource link: {content.describe(block)}]`
	elseif kind == "resource" then
		local resource = untrusted.object(block.resource)
		local body = if type(resource.text) == "string"
			then resource.text
			else binary(resource.blob, resource.mimeType, images)
		return `[Resource: {content.describe(resource)}]\n{body}`
	end
	return `[Content left out: a malformed or unknown block of type "{untrusted.line(kind, 100)}"]`
end

--- Adds the images to `images`.
function content.render(blocks: { any }, images: { Image }): string
	local parts: { string } = {}
	for index = 1, math.min(#blocks, MAX_BLOCKS) do
		parts[index] = render_block(untrusted.object(blocks[index]), images)
	end
	if #blocks > MAX_BLOCKS then
		table.insert(parts, `[{#blocks - MAX_BLOCKS} more blocks left out]`)
	end
	return table.concat(parts, "\n")
end

local function appears_in(value: any, haystack: string): boolean
	if untrusted.is_rounded(value) then
		return true
	elseif type(value) ~= "table" then
		local spelled = if type(value) == "string" then string.sub(json.encode(value), 2, -2) else json.encode(value)
		return string.find(haystack, spelled, 1, true) ~= nil
	end
	for _, inner in value :: any do
		if not appears_in(inner, haystack) then
			return false
		end
	end
	return true
end

--- Most servers say the same twice, and some say only "Done" in their text.
local function adds_to(blocks: { any }, body: string, structured: any, encoded: string): boolean
	if body == "" then
		return true
	elseif #encoded > MAX_COMPARED or #body > MAX_COMPARED then
		return false
	end
	return not appears_in(structured, body .. text.head(json.encode(blocks), 2 * MAX_COMPARED))
end

--- What a tool's `run` returns for a server's result.
function content.result(server: string, result: { [string]: any }, call: Call): (string, any)
	if result.resultType == "input_required" then
		error(`failed: the MCP server {server} wants more input during the call, which Wrench does not give`, 0)
	end
	local blocks = untrusted.list(result.content)
	local images: { Image } = {}
	local body = content.render(blocks, images)
	for _, attached in images do
		call.add_image(attached)
	end

	local data: { [string]: any } = { server = server, error = result.isError == true or nil }
	local structured = result.structuredContent
	if structured ~= nil and structured ~= json.null then
		local fits, encoded = pcall(json.encode, structured, nil)
		encoded = if fits then encoded else "[Structured content left out: it is too large or too deep]"
		data.structured = if fits and #encoded <= MAX_LOGGED then structured else nil
		if adds_to(blocks, body, structured, encoded) then
			body = if body == "" then encoded else `{body}\n{encoded}`
		end
	end
	body = if body == "" then "[No content]" else body
	if #body > MAX_TEXT then
		body = `{text.head(body, MAX_TEXT)}\n[Only the first {MAX_TEXT / 1000000} MB are kept; ask the server for less]`
	end
	local _, breaks = string.gsub(body, "\n[^\n]", "")
	data.summary = if breaks == 0 then "1 line" else `{breaks + 1} lines`
	return `{untrusted.label(server)}\n{body}`, data
end

return content
