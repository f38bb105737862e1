--!strict
-- Turns a change whose `old` differs from the file only in indentation, trailing space or typographic quotes
-- into the exact change that was meant. All texts have LF endings.

local indentation = require("./indentation")
local quotes = require("./quotes")
local regex = require("@wrench/regex")

export type Exact = { old: string, new: string }

local BLANKS = "[ \\t]*"
local WORD_BOUNDARY = "(?-u:\\b)"

local function is_blank(line: string): boolean
	return string.find(line, "[^ \t]") == nil
end

local function unindented(line: string): string
	return string.sub(line, #indentation.of(line) + 1)
end

local function pattern_for(lines: { string }): string
	local patterns: { string } = {}
	for index, line in lines do
		local core = string.match(unindented(line), "^.*[^ \t]") or ""
		local before = BLANKS
		local after = BLANKS
		if index == 1 and core ~= "" and indentation.of(line) ~= "" then
			before = `^{BLANKS}`
		elseif index == 1 then
			before = if string.find(core, "^[%w_]") then WORD_BOUNDARY else ""
		end
		if index == #lines and core == "" then
			-- This is the start of a line that `old` leaves alone.
			before = line
			after = ""
		elseif index == #lines and string.find(line, "[ \t]$") then
			after = `{BLANKS}$`
		elseif index == #lines then
			after = if string.find(core, "[%w_]$") then WORD_BOUNDARY else ""
		end
		patterns[index] = before .. quotes.pattern(core) .. after
	end
	return `(?m){table.concat(patterns, "\n")}`
end

local function only_match(content: string, pattern: string): RegexMatch?
	local match = regex.find(pattern, content)
	if not match then
		return nil
	end
	-- A second one may overlap the first.
	local first_line = string.match(match.text, "^[ \t\n]*[^\n]*") :: string
	return if regex.test(pattern, string.sub(content, match.start + #first_line)) then nil else match
end

--- What stands between the start of its line and `position`, if that is all blank.
local function indent_before(content: string, position: number): string?
	local start = position
	while start > 1 and string.find(string.sub(content, start - 1, start - 1), "[ \t]") do
		start -= 1
	end
	local starts_line = start == 1 or string.sub(content, start - 1, start - 1) == "\n"
	return if starts_line then string.sub(content, start, position - 1) else nil
end

local function samples_from(first: number, old: { string }, found: { string }): { indentation.Pair }
	local samples: { indentation.Pair } = {}
	for index = first, #old do
		if not is_blank(old[index]) then
			table.insert(samples, { given = indentation.of(old[index]), actual = indentation.of(found[index]) })
		end
	end
	return samples
end

local function is_indented_alike(old: { string }, found: { string }): boolean
	for _, pair in samples_from(1, old, found) do
		if pair.given ~= pair.actual then
			return false
		end
	end
	return true
end

--- `new`, with its lines from `first` on indented as `found` is.
local function reindented(
	first: number,
	old: { string },
	found: { string },
	new: { string },
	may_shift: boolean
): string?
	local numbers: { number } = {}
	local indents: { string } = {}
	for index = first, #new do
		if not is_blank(new[index]) then
			table.insert(numbers, index)
			table.insert(indents, indentation.of(new[index]))
		end
	end
	local fitted = indentation.fit(samples_from(first, old, found), indents, may_shift)
	if not fitted then
		return nil
	end
	local lines = table.clone(new)
	for position, index in numbers do
		lines[index] = fitted[position] .. unindented(new[index])
	end
	return table.concat(lines, "\n")
end

--- The lines of `new` with the file's quotes. One that is only carried over from `old` keeps its trailing space too.
local function restyled(found: string, old: string, new: string): { string }?
	local fitted = quotes.fit(found, old, new)
	if not fitted then
		return nil
	end
	local found_lines = string.split(found, "\n")
	local originals: { [string]: string } = {}
	for index, line in string.split(old, "\n") do
		if not is_blank(line) then
			originals[line] = indentation.of(line) .. unindented(found_lines[index])
		end
	end
	local lines = string.split(fitted, "\n")
	for index, line in string.split(new, "\n") do
		lines[index] = originals[line] or lines[index]
	end
	return lines
end

--- Nil unless there is just one such place, and it is clear how `new` fits there.
local function near_match(content: string, old: string, new: string): Exact?
	local old_lines = string.split(old, "\n")
	local match = string.find(old, "%S") and only_match(content, pattern_for(old_lines))
	if not match then
		return nil
	end
	local found = string.split(match.text, "\n")
	local new_lines = restyled(match.text, old, new)
	if not new_lines then
		return nil
	elseif is_indented_alike(old_lines, found) then
		return { old = match.text, new = table.concat(new_lines, "\n") }
	end

	local indent = if is_blank(old_lines[1]) then nil else indent_before(content, match.start)
	if indent then
		local whole = indent .. match.text
		local fitted = reindented(1, old_lines, string.split(whole, "\n"), new_lines, true)
		if fitted then
			return { old = whole, new = fitted }
		elseif indent == "" then
			return nil
		end
	end
	-- `old` starts within a line, or after that line's indentation.
	local fitted = reindented(2, old_lines, found, new_lines, indent == nil)
	return if fitted then { old = match.text, new = fitted } else nil
end

return near_match
