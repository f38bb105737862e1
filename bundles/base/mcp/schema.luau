--!strict
-- One schema that a provider refuses fails the whole request, and one that the host cannot compile makes its tool
-- useless. So only well-formed keywords are kept. That can only accept more, and the server checks the rest.

local json = require("@wrench/json")
local names = require("./names")
local regex = require("@wrench/regex")
local untrusted = require("./untrusted")

local MAX_DEPTH = 24
local MAX_PARTS = 5000
local MAX_PATTERN = 300

local TYPES = { "string", "number", "integer", "boolean", "object", "array", "null" }

--- `open` holds the schemas that references have led into.
type Walk = { root: any, parts: number, open: { [any]: boolean } }

local schema = {}

local function is_a(kind: string): (any) -> boolean
	return function(value: any): boolean
		return type(value) == kind
	end
end

local function is_count(value: any): boolean
	return type(value) == "number" and value >= 0 and value < 2 ^ 53 and value % 1 == 0
end

local function is_anything(_: any): boolean
	return true
end

local function is_filled(value: any): boolean
	return #untrusted.list(value) > 0
end

local function is_type(value: any): boolean
	for index, name in untrusted.list(value) :: { string } do
		if not table.find(TYPES, name) or table.find(value, name) ~= index then
			return false
		end
	end
	return is_filled(value) or table.find(TYPES, value :: string) ~= nil
end

--- JavaScript's look-ahead, for one, is beyond the host's engine.
local function is_pattern(value: any): boolean
	return type(value) == "string" and #value <= MAX_PATTERN and (pcall(regex.test, value, ""))
end

local PLAIN: { [string]: (any) -> boolean } = {
	type = is_type,
	title = is_a("string"),
	description = is_a("string"),
	format = is_a("string"),
	pattern = is_pattern,
	default = is_anything,
	const = is_anything,
	enum = is_filled,
	examples = is_filled,
	minimum = is_a("number"),
	maximum = is_a("number"),
	exclusiveMinimum = is_a("number"),
	exclusiveMaximum = is_a("number"),
	minLength = is_count,
	maxLength = is_count,
	minItems = is_count,
	maxItems = is_count,
}

local function target_of(root: any, reference: any): any
	local pointer = type(reference) == "string" and string.match(reference, "^#(.*)$")
	if not pointer or string.find(pointer, "^[^/]") then
		return nil
	end
	local target = root
	for step in string.gmatch(pointer, "/([^/]*)") do
		local key = string.gsub(string.gsub(step, "~1", "/"), "~0", "~")
		target = if is_filled(target) then target[(tonumber(key) or -1) + 1] else untrusted.object(target)[key]
	end
	return target
end

local function required_of(given: any, properties: { [string]: any }): { string }?
	local required: { string } = {}
	local seen: { [string]: boolean } = {}
	for _, name in untrusted.list(given) :: { string } do
		if properties[name] and not seen[name] then
			seen[name] = true
			table.insert(required, name)
		end
	end
	return if #required > 0 then required else nil
end

local function sanitize(walk: Walk, given: any, depth: number): Schema
	walk.parts += 1
	if walk.parts > MAX_PARTS then
		error(`its schema has more than {MAX_PARTS} parts`, 0)
	elseif not untrusted.is_object(given) or depth > MAX_DEPTH or walk.open[given] then
		return {}
	end
	walk.open[given] = true
	local function inner(value: any): Schema
		return sanitize(walk, value, depth + 1)
	end
	local function branches(value: any): { Schema }?
		local all: { Schema } = {}
		for index, branch in untrusted.list(value) do
			all[index] = inner(branch)
		end
		return if #all > 0 then all else nil
	end

	local kept: Schema = if given["$ref"] then inner(target_of(walk.root, given["$ref"])) else {}
	for keyword, value in given :: Schema do
		if PLAIN[keyword] and PLAIN[keyword](value) then
			kept[keyword] = value
		end
	end
	-- Branches that accept more may overlap, which `oneOf` would refuse.
	kept.anyOf = branches(given.anyOf or given.oneOf) or kept.anyOf
	kept.allOf = branches(given.allOf) or kept.allOf
	local tuple = branches(given.prefixItems or given.items)
	if tuple then
		kept.items = if given.prefixItems and given.items then {} else { anyOf = tuple }
	elseif given.items then
		kept.items = inner(given.items)
	end
	if untrusted.is_object(given.properties) then
		kept.properties = kept.properties or {}
		for name, property in given.properties :: Schema do
			kept.properties[name] = inner(property)
		end
	end
	kept.required = required_of(given.required, kept.properties or {}) or kept.required
	if given.additionalProperties ~= nil and not given.patternProperties then
		local others = given.additionalProperties
		kept.additionalProperties = if type(others) == "boolean" then others else inner(others)
	end
	walk.open[given] = nil
	return kept
end

--- Anthropic refuses other names for arguments, such as `$filter` or `ids[]`.
local function rename_arguments(root: Schema): { [string]: string }
	local taken: { [string]: boolean } = {}
	local odd: { [string]: any } = {}
	for name, property in root.properties :: Schema do
		if #name <= 64 and string.find(name, "^[%w_.-]+$") then
			taken[name] = true
		else
			odd[name] = property
		end
	end
	local originals: { [string]: string } = {}
	for original, name in names.assign(taken, "", odd) do
		originals[name] = original
		root.properties[name] = odd[original]
		root.properties[original] = nil
		local place = table.find(root.required or {}, original)
		if place then
			root.required[place] = name
		end
	end
	return originals
end

--- The schema to register, and the server's names for the arguments that it renames. Raises if there can be none.
function schema.convert(given: any): (Schema, { [string]: string })
	if given ~= nil and given ~= json.null and not untrusted.is_object(given) then
		error("its inputSchema is not a schema", 0)
	end
	local root = sanitize({ root = given, parts = 0, open = {} }, given, 0)
	if root.type and root.type ~= "object" and not table.find(untrusted.list(root.type), "object") then
		error("its inputSchema does not describe an object", 0)
	end
	root.type = "object"
	root.properties = root.properties or {}
	root.enum = nil
	root.const = nil
	return root, rename_arguments(root)
end

return schema
