--!strict

--- `*` is any text; every other character is itself.
local function wildcard(pattern: string, text: string): boolean
	local pieces = string.split(pattern, "*")
	if #pieces == 1 then
		return pattern == text
	end
	local first = pieces[1]
	local last = pieces[#pieces]
	if string.sub(text, 1, #first) ~= first then
		return false
	end
	local at = #first + 1
	for index = 2, #pieces - 1 do
		local start = string.find(text, pieces[index], at, true)
		if not start then
			return false
		end
		at = start + #pieces[index]
	end
	local tail = #text - #last + 1
	return tail >= at and string.sub(text, tail) == last
end

return wildcard
