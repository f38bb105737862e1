--!strict
-- Moves text out of the window, into a file that the model can page through.

local hash = require("@wrench/hash")
local size = require("./size")
local text = require("@wrench/text")
local time = require("@wrench/time")

--- `read` cuts longer lines.
local MAX_LINE = 2000
local HOUR = 3600000
local MAX_AGE = 7 * 24 * HOUR
local MAX_BYTES = 256000000

local swept = 0

local spill = {}

spill.PREVIEW = 8000

local function wrapped(content: string): string
	local lines: { string } = {}
	for _, line in text.lines(text.clean(content)) do
		local at = 1
		repeat
			local part = text.head(string.sub(line, at, at + MAX_LINE + 3), MAX_LINE)
			table.insert(lines, part)
			at += #part
		until at > #line
	end
	return table.concat(lines, "\n") .. "\n"
end

local function sweep(fs: Fs, folder: string)
	local files = fs.list(folder)
	local now = time.now()
	local bytes = 0
	table.sort(files, function(a: Stat, b: Stat): boolean
		return a.modified > b.modified
	end)
	for _, file in files do
		bytes += file.size
		if now - file.modified > MAX_AGE or bytes > MAX_BYTES then
			-- Another Wrench may have been quicker.
			pcall(fs.remove, `{folder}/{file.name}`)
		end
	end
end

--- Saves `content`, and returns a sentence that says where it is, or why it is not, and whether it is saved.
function spill.save(ctx: Context, content: string): (string, boolean)
	local folder = `{ctx.paths.data}/spill`
	local path = `{folder}/{string.sub(hash.sha256(content), 1, 16)}.txt`
	local ok, failure = pcall(function(): any
		ctx.fs.write(path, wrapped(content))
		if time.now() - swept > HOUR then
			swept = time.now()
			sweep(ctx.fs, folder)
		end
		return nil
	end)
	if not ok then
		return `The full text could not be saved: {failure}`, false
	end
	return `The full text is in {path}; grep it, or read it with offset and limit`, true
end

function spill.shorten(ctx: Context, content: string, bytes: number): string
	return `{size.ends(content, bytes)}\n[{spill.save(ctx, content)}]`
end

return spill
