local json = require("@wrench/json")

return {
	["what decodes survives another trip"] = function(t)
		local sample = '{"a":[1,-2.5e3,null,{},[]],"漢":{"b":"\\u001b\\n","c":true}}'
		local decoded = 0
		for first = 1, #sample do
			for length = 0, 6 do
				local ok, value = pcall(json.decode, sample:sub(1, first) .. sample:sub(first + 1 + length))
				if ok then
					decoded += 1
					local once = json.encode(value)
					t.equal(json.encode(json.decode(once)), once)
				end
			end
		end
		t.equal(decoded > #sample, true)
	end,
}
