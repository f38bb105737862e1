local framing = require("./framing")
local source = require("./source")
local uri = require("./uri")

local function edit(line, from, last_line, to, text)
	local range = { start = { line = line, character = from }, ["end"] = { line = last_line, character = to } }
	return { range = range, newText = text }
end

return {
	["messages survive any split of the stream"] = function(t)
		local bodies = { '{"a":"é😀"}', '"\r\n\r\n"', "{}" }
		local stream = ""
		for _, body in bodies do
			stream ..= framing.encode(body)
		end
		for size = 1, #stream do
			local decode = framing.decoder()
			local decoded = {}
			for start = 1, #stream, size do
				for _, body in decode(string.sub(stream, start, start + size - 1)) do
					table.insert(decoded, body)
				end
			end
			t.equal(decoded, bodies)
		end
	end,

	["a message of absurd length is refused"] = function(t)
		t.fails(function()
			framing.decoder()("Content-Length: 99999999999999999999\r\n\r\n")
		end, "more than")
	end,

	["any path survives as a URI"] = function(t)
		t.equal(uri.from_path("/a b/é%41#?.c"), "file:///a%20b/%C3%A9%2541%23%3F.c")
		t.equal(uri.to_path("file:///a%20b/%c3%a9%2541%23%3F.c"), "/a b/é%41#?.c")
		t.equal(uri.to_path("untitled:1"), nil)
	end,

	["edits count UTF-16 units, and all three line endings"] = function(t)
		t.equal(
			source.apply("a𐐀b\r\nc\rd\ne", { edit(2, 0, 2, 1, "D"), edit(0, 3, 0, 99, "B") }),
			"a𐐀B\r\nc\rD\ne"
		)
		t.equal(source.apply("ab", { edit(0, 1, 0, 1, "1"), edit(0, 1, 0, 1, "2"), edit(0, 1, 5, 0, "3") }), "a123")
		t.fails(function()
			source.apply("abc", { edit(0, 0, 0, 2, ""), edit(0, 1, 0, 3, "") })
		end, "overlap")
	end,
}
