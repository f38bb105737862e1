--!strict
-- Every tool of the catalogue, with the defaults filled in.

local accounts = require("./accounts")
local common = require("./common")
local contracts = require("./contracts")
local node_client = require("./node_client")
local nodes = require("./nodes")
local platform = require("./platform")
local transactions = require("./transactions")

export type Definition = {
	name: string,
	command: string?,
	class: string?,
	description: string,
	properties: Schema,
	required: { string },
	positional: { string },
	run: (node: node_client.Client, args: any) -> any,
}

local function with_defaults(spec: common.ToolSpec): Definition
	local properties: Schema = table.clone(spec.properties or {})
	if spec.class ~= "docs:read" then
		properties.network = common.TEXT
	end
	return {
		name = spec.name,
		command = spec.command,
		class = spec.class,
		description = spec.description,
		properties = properties,
		required = spec.required or {},
		positional = spec.positional or {},
		run = spec.run,
	}
end

local definitions: { Definition } = {}

for _, group in { accounts, contracts, platform, nodes, transactions } do
	for _, spec in group do
		table.insert(definitions, with_defaults(spec))
	end
end

return definitions
