--!strict
-- Text with keys in it, such as "iHello<Esc>:wq<Enter>", as the bytes that a keyboard would send.

local NAMED: { [string]: string } = {
	enter = "\r",
	cr = "\r",
	["return"] = "\r",
	esc = "\27",
	escape = "\27",
	tab = "\t",
	space = " ",
	bs = "\127",
	backspace = "\127",
	del = "\27[3~",
	delete = "\27[3~",
	pageup = "\27[5~",
	pagedown = "\27[6~",
	lt = "<",
}

local CURSOR_KEYS: { [string]: string } = { up = "A", down = "B", right = "C", left = "D", home = "H", ["end"] = "F" }

local keys = {}

local function bytes_of(name: string, application_cursor: boolean): string?
	local letter = string.match(name, "^c%-([a-z@[\\%]^_])$") or string.match(name, "^ctrl[-+]([a-z@[\\%]^_])$")
	if letter then
		return string.char(string.byte(string.upper(letter)) - 64)
	end
	local cursor_key = CURSOR_KEYS[name]
	if cursor_key then
		return (if application_cursor then "\27O" else "\27[") .. cursor_key
	end
	return NAMED[name]
end

--- A line break is Enter, and anything else in angle brackets stays as it is.
function keys.encode(spelled: string, application_cursor: boolean): string
	local lines = string.gsub(spelled, "\r?\n", "\r")
	local bytes = string.gsub(lines, "<([^<>]+)>", function(name: string): string
		return bytes_of(string.lower(name), application_cursor) or `<{name}>`
	end)
	return bytes
end

return keys
