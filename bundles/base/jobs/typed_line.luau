--!strict
-- Follows the keys sent to a terminal as a line editor would, to learn which lines they enter.

--- The text before and after the cursor. It is `unsure` after a key whose effect only the program knows, such as Tab.
export type Line = { before: string, after: string, unsure: boolean }

export type Entered = { text: string, unsure: boolean }

local CHARACTER = "[^\128-\191][\128-\191]*"
--- Longer than any character.
local CHARACTER_BYTES = 8

local CONTROL_KEY_OF: { [string]: string } = { C = "\6", D = "\2", H = "\1", F = "\5" }
local DELETE = "\27[3~"
--- Ctrl+D hands a plain terminal's line over, and Ctrl+O runs readline's.
local MAY_ENTER = { "\4", "\15" }

local typed_line = {}

function typed_line.empty(): Line
	return { before = "", after = "", unsure = false }
end

local function last_character(text: string): string
	return string.match(string.sub(text, -CHARACTER_BYTES), `{CHARACTER}$`) or ""
end

local function without_last_word(text: string): string
	local _, length = string.find(string.reverse(text), "^%s*%S*")
	return string.sub(text, 1, #text - (length or 0))
end

--- Returns false for a key that it does not know.
local function edit(line: Line, key: string): boolean
	local previous = last_character(line.before)
	local following = string.match(line.after, `^{CHARACTER}`) or ""
	local shortened = string.sub(line.before, 1, #line.before - #previous)
	local rest = string.sub(line.after, #following + 1)
	if key == "\127" or key == "\8" then
		line.before = shortened
	elseif key == DELETE then
		line.after = rest
	elseif key == "\2" then -- Ctrl+B
		line.before = shortened
		line.after = previous .. line.after
	elseif key == "\6" then -- Ctrl+F
		line.before ..= following
		line.after = rest
	elseif key == "\1" then -- Ctrl+A
		line.after = line.before .. line.after
		line.before = ""
	elseif key == "\5" then -- Ctrl+E
		line.before ..= line.after
		line.after = ""
	elseif key == "\11" then -- Ctrl+K
		line.after = ""
	elseif key == "\21" then -- Ctrl+U
		line.before = ""
	elseif key == "\23" then -- Ctrl+W
		line.before = without_last_word(line.before)
	else
		return false
	end
	return true
end

--- The run of plain text, or the one key, that starts at `at`.
local function token_at(bytes: string, at: number): string
	return string.match(bytes, "^%C+", at)
		or string.match(bytes, "^\27%[[%d;]*[%a~]", at)
		or string.match(bytes, "^\27O[A-DHF]", at)
		or string.sub(bytes, at, at)
end

--- Returns the line as it is after these keys, and the lines that they entered. `start` is not changed.
function typed_line.follow(start: Line, bytes: string): (Line, { Entered })
	local line = table.clone(start)
	local entered: { Entered } = {}
	local at = 1
	while at <= #bytes do
		local token = token_at(bytes, at)
		at += #token
		local key = CONTROL_KEY_OF[string.match(token, "^\27[[O](%u)$") or ""] or token
		if not string.find(key, "^%c") then
			line.before ..= key
		elseif key == "\r" or key == "\n" then
			table.insert(entered, { text = line.before .. line.after, unsure = line.unsure })
			line = typed_line.empty()
		elseif key == "\3" then -- Ctrl+C
			line = typed_line.empty()
		elseif table.find(MAY_ENTER, key) then
			local text = line.before .. line.after
			if text ~= "" or line.unsure then
				line.unsure = true
				table.insert(entered, { text = text, unsure = true })
			end
		elseif not edit(line, key) then
			line.unsure = true
		end
	end
	return line, entered
end

return typed_line
