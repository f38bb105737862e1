local explain_no_match = require("./edit_hints")
local fuzz = require("../fixtures/fuzz")
local spans = require("./spans")

local BOM = utf8.char(0xFEFF)
local PIECES = { "a", "a", "é", " ", "\t", "%", "\n", "\r\n", "\xFF" }

--- A file, and a part of it that is not empty.
local function sample(pieces)
	local old = fuzz.text(pieces, 3, 1)
	local raw = fuzz.pick({ "", BOM }) .. fuzz.text(pieces, 8) .. old .. fuzz.text({ old, table.unpack(pieces) }, 8)
	return raw, spans.with_lf(old)
end

local function replace_all(raw, old, new)
	local places = {}
	for index, start in spans.find(spans.with_lf(raw), old, #old, math.huge) do
		places[index] = { start = start, old = old, new = new }
	end
	return spans.replace(raw, places)
end

return {
	["replacing every match gives what a plain replacement would, line endings aside"] = function(t)
		fuzz.run(t, 300, function()
			local raw, old = sample(PIECES)
			local new = fuzz.text(PIECES, 5)
			local plain = table.concat(string.split(spans.with_lf(raw), old), spans.with_lf(new))
			t.equal(spans.with_lf(replace_all(raw, old, new)), plain)
		end)
	end,

	["replacing any text with itself changes no byte, even among lone CRs"] = function(t)
		fuzz.run(t, 300, function()
			local raw, old = sample({ "\rb", table.unpack(PIECES) })
			t.equal(replace_all(raw, old, old), raw)
		end)
	end,

	["a file with one kind of line ending never gets the other"] = function(t)
		fuzz.run(t, 300, function()
			local ending = fuzz.pick({ "\n", "\r\n" })
			local raw, old = sample({ "a", "b", ending })
			local result = replace_all(raw .. ending, old, fuzz.text(PIECES, 5))
			t.equal((string.gsub(spans.with_lf(result), "\n", ending)), result)
		end)
	end,

	["any miss is explained, and the lines that it shows are the file's"] = function(t)
		local pieces = { "a", "word", "é", " ", "\t", "%", "\n" }
		fuzz.run(t, 300, function()
			local content, old = fuzz.text(pieces, 20), fuzz.text(pieces, 5, 1)
			local lines = string.split(content, "\n")
			for number, line in string.gmatch(explain_no_match(content, old), "\n(%d+)|([^\n]*)") do
				t.equal({ content, old, line }, { content, old, lines[tonumber(number)] })
			end
		end)
	end,

	["a miss shows no line past the end of the file"] = function(t)
		t.equal(
			explain_no_match("the last line\n", "the last line\nand more"),
			"The nearest lines are:\n1|the last line"
		)
	end,
}
