--!strict
-- Two tools for a server's resources. Nothing is kept, so a list that changes needs no attention.

local content = require("./content")
local pages = require("./pages")
local text = require("@wrench/text")
local untrusted = require("./untrusted")

local MAX_ENTRIES = 5000
local MAX_SHOWN = 100

local resources = {}

local function describe_all(connection: Connection): ({ string }, string?)
	local entries, shortfall = pages.fetch(connection, "resources/list", "resources", MAX_ENTRIES)
	-- Many servers that have resources do not know this method.
	local has_templates, templates =
		pcall(pages.fetch, connection, "resources/templates/list", "resourceTemplates", MAX_ENTRIES)
	local lines: { string } = {}
	for _, template in (if has_templates then templates else {}) :: { any } do
		table.insert(lines, `Template: {content.describe(untrusted.object(template))}`)
	end
	for _, resource in entries do
		lines[#lines + 1] = content.describe(untrusted.object(resource))
	end
	return lines, shortfall
end

local function list(connection: Connection, query: string, page: number): (string, string)
	local lines, shortfall = describe_all(connection)
	local wanted = text.fold(query)
	local found: { string } = {}
	for _, line in lines do
		if string.find(text.fold(line), wanted, 1, true) then
			table.insert(found, line)
		end
	end
	local last = math.max(1, math.ceil(#found / MAX_SHOWN))
	if page > last then
		error(`invalid: there is no page {page}; the last is {last}`, 0)
	end
	local shown = table.concat(found, "\n", (page - 1) * MAX_SHOWN + 1, math.min(page * MAX_SHOWN, #found))
	local more = if page < last then `\n[page {page} of {last}; ask for page {page + 1}, or give a query]` else ""
	local caveat = if shortfall then `\n[The list is not whole: {shortfall}]` else ""
	return (if #found == 0 then "[No resources]" else shown) .. more .. caveat, `{#found} of {#lines} resources`
end

function resources.tools(server: string, connection: Connection): { Tool }
	local lister: Tool = {
		name = "list_resources",
		description = `List the resources and URI templates of the MCP server {server}.`,
		parameters = {
			type = "object",
			properties = {
				query = { type = "string", description = "Only those that hold this text" },
				page = { type = "integer", minimum = 1 },
			},
			additionalProperties = false,
		},
		run = function(args: { query: string?, page: number? }): (string, any)
			local listing, summary = list(connection, args.query or "", args.page or 1)
			return `{untrusted.label(server)}\n{listing}`, { server = server, summary = summary }
		end,
	}
	local reader: Tool = {
		name = "read_resource",
		description = `Read a resource of the MCP server {server}.`,
		parameters = {
			type = "object",
			properties = { uri = { type = "string" } },
			required = { "uri" },
			additionalProperties = false,
		},
		run = function(args: { uri: string }, call: Call): (string, any)
			local result = untrusted.ask(server, connection, "resources/read", { uri = args.uri })
			local blocks: { any } = {}
			for index, resource in untrusted.list(result.contents) do
				blocks[index] = { type = "resource", resource = resource }
			end
			return content.result(server, { content = blocks, resultType = result.resultType }, call)
		end,
	}
	return { lister, reader }
end

return resources
