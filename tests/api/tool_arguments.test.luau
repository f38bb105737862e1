local STRING = { type = "string" }

--- What a guard sees and the tool gets, or else the error.
local function received(t, parameters, args)
	local seen
	local stop_guard = t.ctx.on("tools/pre-execute", function(event)
		seen = event.args
	end)
	local remove = t.ctx.tools.register({
		name = "echo",
		description = "",
		parameters = parameters,
		run = function(given)
			return "", given
		end,
	})
	local outcome = t.ctx.tools.try("echo", args)
	remove()
	stop_guard()
	t.equal(seen, outcome.data)
	return if outcome.error then outcome.text else seen
end

local function converted(t, schema, value)
	local args = received(t, { properties = { it = schema } }, { it = value })
	return if type(args) == "table" then args.it else "refused"
end

return {
	["text becomes what the schema takes"] = function(t)
		t.equal(converted(t, { type = "integer" }, "10"), 10)
		t.equal(converted(t, { type = { "number", "null" } }, "-1.5"), -1.5)
		t.equal(converted(t, { anyOf = { { type = "boolean" }, { type = "null" } } }, "False"), false)
		t.equal(converted(t, { type = "array", items = { type = "integer" } }, '[1, "2"]'), { 1, 2 })
		t.equal(converted(t, { type = "object" }, '{"a": "1", "b": null}'), { a = "1" })
	end,

	["where there is doubt, nothing is converted"] = function(t)
		t.equal(converted(t, { type = { "integer", "string" } }, "10"), "10")
		for _, text in { "1.5", "ten", "", "010", "9007199254740993" } do
			t.equal(converted(t, { type = "integer" }, text), "refused")
		end
		t.equal(converted(t, { type = "boolean" }, "1"), "refused")
		t.equal(converted(t, { type = "array" }, "a"), "refused")
	end,

	["another agent's name is taken only where the call would be refused, and the name is free"] = function(t)
		local needs_path = { properties = { path = STRING }, required = { "path" } }
		t.equal(received(t, needs_path, { file_path = "a" }), { path = "a" })
		t.equal(received(t, needs_path, { path = "a", file_path = "b" }), { path = "a", file_path = "b" })
		t.equal(received(t, { properties = { path = STRING } }, { file_path = "a" }), { file_path = "a" })
		t.contains(received(t, needs_path, { file_path = "a", filePath = "b" }), "required")
		local has_both = { properties = { path = STRING, file_path = STRING }, required = { "path" } }
		t.contains(received(t, has_both, { file_path = "a" }), "required")
	end,

	["what prepare returns is checked, and a call that splits into nothing still passes the gate"] = function(t)
		t.ctx.tools.register({
			name = "odd",
			description = "",
			parameters = { properties = { it = STRING } },
			prepare = function(args)
				return if args.it then { it = 5 } else nil
			end,
			split = function()
				return {}
			end,
			run = function() end,
		})
		t.ctx.on("tools/pre-execute", function()
			return { kind = "deny", reason = "never" }
		end)
		t.contains(t.ctx.tools.try("odd", { it = "a" }).text, "invalid:")
		t.contains(t.ctx.tools.try("odd").text, "denied: never")
	end,
}
