return {
	["the model is told the scripts"] = function(t)
		t.write("package.json", '{ "scripts": { "test": "vitest", "build": "tsc" } }')
		t.turn("Hello", { "Hi." })
		t.contains(t.requests[1].system, "Scripts for npm run: build, test")
	end,

	["there is no section without a package.json"] = function(t)
		t.turn("Hello", { "Hi." })
		t.lacks(t.requests[1].system, "npm run")
	end,
}
