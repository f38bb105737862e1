--!strict
-- Registers all servers' tools. Past the budget the heaviest servers are deferred, whichever connected first.

--- The tools of one connection.
type Entry = {
	ctx: Context,
	server: string,
	tools: { Tool },
	bytes: number,
	--- nil until the tools are registered.
	deferred: boolean?,
	--- Not a scope: ending one lets other work run, and a call made then would find its tool missing.
	undos: { Undo },
}

local entries: { [Context]: Entry } = {}

local tool_registry = {}

local function unregister(entry: Entry)
	for _, undo in entry.undos do
		undo()
	end
	entry.undos = {}
end

local function register(entry: Entry, deferred: boolean): { string }
	local problems: { string } = {}
	unregister(entry)
	entry.deferred = deferred
	for _, tool in entry.tools do
		tool.deferred = deferred
		local ok, result = pcall(entry.ctx.tools.register, tool)
		if ok then
			table.insert(entry.undos, result)
		else
			table.insert(problems, `the tool {tool.name} is skipped: {string.match(tostring(result), "[^\n]*")}`)
		end
	end
	return problems
end

--- A name counts once: an editor starts its server for each session, but a request holds only one of them.
local function over_budget(budget: number): { [string]: boolean }
	local bytes: { [string]: number } = {}
	local servers: { string } = {}
	for _, entry in entries do
		if not bytes[entry.server] then
			table.insert(servers, entry.server)
		end
		bytes[entry.server] = math.max(bytes[entry.server] or 0, entry.bytes)
	end
	table.sort(servers, function(a: string, b: string): boolean
		return if bytes[a] == bytes[b] then a < b else bytes[a] < bytes[b]
	end)
	local over: { [string]: boolean } = {}
	local total = 0
	for _, server in servers do
		total += bytes[server]
		over[server] = total > budget
	end
	return over
end

--- Puts `tools` in place of those that the connection of `ctx` had. Returns why any could not be registered.
function tool_registry.set(ctx: Context, server: string, tools: { Tool }, bytes: number, budget: number): { string }
	if entries[ctx] then
		unregister(entries[ctx])
		entries[ctx] = nil
	end
	if #tools > 0 then
		entries[ctx] = { ctx = ctx, server = server, tools = tools, bytes = bytes, undos = {} }
	end
	local over = over_budget(budget)
	local problems: { string } = {}
	for owner, entry in entries do
		if entry.deferred ~= over[entry.server] then
			local refused = register(entry, over[entry.server])
			problems = if owner == ctx then refused else problems
		end
	end
	ctx.serial("load-tools/changed")
	return problems
end

--- The tools of the connection of `ctx`, and whether they are deferred.
function tool_registry.get(ctx: Context): ({ Tool }, boolean)
	local entry = entries[ctx]
	if not entry then
		return {}, false
	end
	return entry.tools, entry.deferred == true
end

return tool_registry
