--!strict
-- Registers all servers' tools. Past the budget the heaviest servers are deferred, whichever connected first.

type Stock = { ctx: Context, server: string, tools: { Tool }, bytes: number, deferred: boolean?, undos: { Undo } }

local stocks: { [Context]: Stock } = {}

local shelf = {}

local function withdraw(stock: Stock)
	for _, undo in stock.undos do
		undo()
	end
	stock.undos = {}
end

local function register(stock: Stock, deferred: boolean): { string }
	local problems: { string } = {}
	withdraw(stock)
	stock.deferred = deferred
	for _, tool in stock.tools do
		tool.deferred = deferred
		local ok, result = pcall(stock.ctx.tools.register, tool)
		if ok then
			table.insert(stock.undos, result)
		else
			table.insert(problems, `the tool {tool.name} is skipped: {string.match(tostring(result), "[^\n]*")}`)
		end
	end
	return problems
end

--- An editor starts its server once for each session, of which a request holds only one.
local function over_budget(budget: number): { [string]: boolean }
	local weights: { [string]: number }, servers: { string } = {}, {}
	for _, stock in stocks do
		if not weights[stock.server] then
			table.insert(servers, stock.server)
		end
		weights[stock.server] = math.max(weights[stock.server] or 0, stock.bytes)
	end
	table.sort(servers, function(a: string, b: string): boolean
		return if weights[a] == weights[b] then a < b else weights[a] < weights[b]
	end)
	local over: { [string]: boolean }, total = {}, 0
	for _, server in servers do
		total += weights[server]
		over[server] = total > budget
	end
	return over
end

--- Puts `tools` in place of those that the server of `ctx` had. Returns why any could not be registered.
function shelf.put(ctx: Context, server: string, tools: { Tool }, bytes: number, budget: number): { string }
	if stocks[ctx] then
		withdraw(stocks[ctx])
	end
	stocks[ctx] = if #tools > 0
		then { ctx = ctx, server = server, tools = tools, bytes = bytes, undos = {} }
		else nil :: any
	local over, problems = over_budget(budget), {} :: { string }
	for owner, stock in stocks do
		if stock.deferred ~= over[stock.server] then
			local refused = register(stock, over[stock.server])
			problems = if owner == ctx then refused else problems
		end
	end
	ctx.serial("load-tools/changed")
	return problems
end

--- The server's tools, and whether they are deferred.
function shelf.of(ctx: Context): ({ Tool }, boolean)
	local stock = stocks[ctx]
	return if stock then stock.tools else {}, stock ~= nil and stock.deferred == true
end

return shelf
