--!strict
-- A null argument reaches a tool as nil. So a property that is required but may be null is offered as optional, and
-- the server gets a null where it is missing.

local foreign = require("./foreign")
local json = require("@wrench/json")

--- Where nulls go in a value: at `keys`, and further down.
type Plan = { keys: { string }, properties: { [string]: Plan }, items: Plan? }

local nulls = {}

local function admits_null(schema: Schema): boolean
	for _, branch in foreign.list(schema.anyOf) do
		if admits_null(branch) then
			return true
		end
	end
	return schema.type == "null" or table.find(foreign.list(schema.type), "null") ~= nil
end

--- `T` for "T or null". Among several other branches, there is no telling which one a value means.
local function unwrapped(schema: Schema): Schema
	local others: { Schema } = {}
	for _, branch: Schema in foreign.list(schema.anyOf) do
		if branch.type ~= "null" then
			table.insert(others, branch)
		end
	end
	return if #others == 1 and not schema.properties then others[1] else schema
end

--- Takes such properties out of `required`, in a schema that is known to be sound.
function nulls.relax(given: Schema): Plan
	local schema, required = unwrapped(given), {} :: { string }
	local plan: Plan =
		{ keys = {}, properties = {}, items = if schema.items then nulls.relax(foreign.object(schema.items)) else nil }
	for name, property in foreign.object(schema.properties) do
		plan.properties[name] = nulls.relax(property)
	end
	for _, name: string in foreign.list(schema.required) do
		local list = if admits_null(schema.properties[name]) then plan.keys else required
		list[#list + 1] = name
	end
	schema.required = if #required > 0 then required else nil
	return plan
end

function nulls.restore(value: any, plan: Plan): any
	local items = plan.items
	if items and #foreign.list(value) > 0 then
		local restored: { any } = {}
		for index, item in foreign.list(value) do
			restored[index] = nulls.restore(item, items)
		end
		return restored
	elseif not foreign.is_object(value) then
		return value
	end
	local restored: { [string]: any } = {}
	for _, name in plan.keys do
		restored[name] = json.null
	end
	for name, inner in foreign.object(value) do
		restored[name] = if plan.properties[name] then nulls.restore(inner, plan.properties[name]) else inner
	end
	return restored
end

return nulls
