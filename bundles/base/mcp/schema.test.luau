local json = require("@wrench/json")
local schema = require("./schema")

local KEYWORDS = string.split(
	"type properties items prefixItems required enum const anyOf oneOf allOf not $ref $defs $schema $id pattern format "
		.. "minimum exclusiveMinimum minLength maxItems additionalProperties patternProperties description examples a",
	" "
)
local SCALARS =
	{ "string", "object", "array", "a", "#", "#/$defs/a", "#/properties/a", "(?=x)", -1, 1.5, 2, true, false }

local function property(source)
	return schema.convert(json.decode(`\{"properties": \{"p": {source}}}`)).properties.p
end

local function noise(depth)
	local kind, made = math.random(if depth > 0 then 4 else 1), {}
	if kind == 1 then
		return SCALARS[math.random(#SCALARS)]
	end
	for index = 1, math.random(0, 4) do
		made[if kind == 2 then index else KEYWORDS[math.random(#KEYWORDS)]] = noise(depth - 1)
	end
	return if kind == 2 then json.array(made) else made
end

return {
	["a sound schema is kept as it is"] = function(t)
		local given = {
			type = "object",
			properties = {
				id = { type = { "string", "null" }, pattern = "^\\d+$", description = "Which" },
				tags = { type = "array", items = { enum = { "a", "b" } }, minItems = 1 },
			},
			required = { "id" },
			additionalProperties = false,
		}
		t.equal(schema.convert(given), given)
	end,

	["a malformed keyword costs only itself"] = function(t)
		t.equal(property('{"type": "str", "required": true, "minLength": -1, "title": "P"}'), { title = "P" })
		t.equal(property('{"type": "string", "pattern": "^(?!\\\\.)"}'), { type = "string" })
		t.equal(property('{"minimum": 0, "exclusiveMinimum": true}'), { minimum = 0 })
	end,

	["references are filled in, and those that circle or lead elsewhere accept anything"] = function(t)
		local made = schema.convert(json.decode([[{
			"$defs": {"a/b": {"type": "object", "properties": {"next": {"$ref": "#/$defs/a~1b"}}}},
			"properties": {"list": {"$ref": "#/$defs/a~1b", "title": "L"}, "far": {"$ref": "other.json#/a"}}
		}]]))
		t.equal(made.properties, { list = { type = "object", title = "L", properties = { next = {} } }, far = {} })
	end,

	["references that multiply are refused"] = function(t)
		local defs = {}
		for level = 1, 10 do
			local following = { ["$ref"] = `#/$defs/d{level + 1}` }
			defs[`d{level}`] =
				{ properties = { a = following, b = table.clone(following), c = table.clone(following) } }
		end
		t.fails(function()
			schema.convert({ ["$defs"] = defs, ["$ref"] = "#/$defs/d1" })
		end, "more than 5000 parts")
	end,

	["whatever a server sends is refused, or becomes a schema that the host compiles"] = function(t)
		math.randomseed(2)
		local accepted = 0
		for _ = 1, 150 do
			local given = { properties = { a = noise(4), b = noise(3) }, ["$defs"] = { a = noise(3) } }
			given[KEYWORDS[math.random(#KEYWORDS)]] = noise(2)
			local ok, parameters = pcall(schema.convert, given)
			if ok then
				accepted += 1
				local undo =
					t.ctx.tools.register({ name = "noisy", description = "", parameters = parameters, run = type })
				t.lacks(tostring((select(2, pcall(t.call, "noisy", { a = 1 })))), "not a valid JSON Schema")
				undo()
			else
				t.contains(parameters, "does not describe an object")
			end
		end
		assert(accepted > 100, "too few were tried")
	end,
}
