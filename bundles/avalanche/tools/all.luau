--!strict
-- The catalogue, as data. A tool is `avalanche_NAME`; `words` are the arguments that its command takes by position.
-- `run` gets a node (see node.luau) and the arguments, and returns facts.

local NETWORK = { type = "string" }

local all: { any } = {}

for _, group in { "./accounts", "./contracts", "./platform", "./nodes", "./transactions" } do
	for _, tool in require(group) :: any do
		local properties = table.clone(tool.properties or {})
		properties.network = if tool.class == "docs:read" then nil else NETWORK
		tool.properties, tool.required, tool.words = properties, tool.required or {}, tool.words or {}
		table.insert(all, tool)
	end
end

return all
