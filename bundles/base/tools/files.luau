--!strict
-- What the file tools share.

local files = {}

files.BOM = utf8.char(0xFEFF)

--- How much of a file `read` holds at a time.
files.CHUNK = 256 * 1024

--- The largest file that a tool holds whole. An edit needs several copies within its plugin's memory.
files.MAX_WHOLE = 8000000

function files.count(amount: number, noun: string): string
	return if amount == 1 then `1 {noun}` else `{amount} {noun}s`
end

--- Models often send "" for an argument that they mean to leave out.
function files.given(argument: string?): string?
	return if argument == "" then nil else argument
end

--- Only a BOM makes a file UTF-16.
function files.is_utf16(content: string): boolean
	local start = string.sub(content, 1, 2)
	return start == "\xFF\xFE" or start == "\xFE\xFF"
end

function files.is_binary(content: string): boolean
	return string.find(string.sub(content, 1, 8000), "\0", 1, true) ~= nil
end

--- Raises unless `stat` describes a regular file.
function files.expect_file(name: string, stat: Stat?)
	if not stat then
		error(`not_found: there is no file {name}; find it with glob, or create it with write`, 0)
	elseif stat.kind == "dir" then
		error(`invalid: {name} is a folder; name a file in it`, 0)
	elseif stat.kind ~= "file" then
		error(`invalid: {name} is a device, pipe or socket, not a file`, 0)
	end
end

--- Stands in for the hash of a file that is too large to hash for every page read.
function files.stamp(stat: Stat): string
	return `{stat.size}@{stat.modified}`
end

return files
