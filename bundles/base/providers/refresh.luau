--!strict
-- Brings the catalogue up to date from a file in the format of models.dev's api.json.

local json = require("@wrench/json")

local MAX_DOWNLOAD = 16000000
local MAX_TOKENS = 1000000000
local LEVELS = { "off", "minimal", "low", "medium", "high", "xhigh", "max" }

local function table_or_empty(value: any): any
	return if type(value) == "table" then value else {}
end

local function tokens(value: any): number?
	return if type(value) == "number" and value >= 1 and value <= MAX_TOKENS then math.floor(value) else nil
end

local function rate(value: any): number?
	return if type(value) == "number" and value >= 0 then value else nil
end

local function rates(cost: any): any
	local input = rate(cost.input)
	local output = rate(cost.output)
	if not (input and output) then
		return nil
	end
	return { input = input, output = output, cached = rate(cost.cache_read), cache_write = rate(cost.cache_write) }
end

local function price_of(name: string, model: any): Price?
	local cost = table_or_empty(model.cost)
	local price = rates(cost)
	-- A router's price depends on the model that it picks, and is given as zero.
	if not price or (price.input == 0 and not string.match(name, ":free$")) then
		return nil
	end
	local tier = table_or_empty(table_or_empty(cost.tiers)[1])
	local above = tokens(table_or_empty(tier.tier).size)
	local long = rates(tier)
	if above and long then
		long.above = above
		price.long = long
	end
	return price
end

local function efforts_of(model: any): { string }?
	if model.reasoning == false then
		return json.array() :: any
	end
	local offered: { [any]: boolean } = {}
	for _, entry in table_or_empty(model.reasoning_options) do
		local option = table_or_empty(entry)
		if option.type == "toggle" then
			offered.off = true
		elseif option.type == "effort" then
			for _, value in table_or_empty(option.values) do
				offered[if value == "none" then "off" else value] = true
			end
		end
	end
	local levels: { string } = {}
	for _, level in LEVELS do
		if offered[level] then
			table.insert(levels, level)
		end
	end
	-- A switch alone does not tell which levels are taken.
	return if #levels > (if offered.off then 1 else 0) then levels else nil
end

--- nil for a model that an agent cannot use.
local function facts_of(name: string, model: any): ModelFacts?
	local limit = table_or_empty(model.limit)
	local window = tokens(limit.input) or tokens(limit.context)
	if not window or model.tool_call == false then
		return nil
	end
	local inputs = table_or_empty(model.modalities).input
	return {
		context_window = window,
		output_limit = tokens(limit.output),
		images = if type(inputs) == "table" then table.find(inputs, "image") ~= nil else nil,
		efforts = efforts_of(model),
		price = price_of(name, model),
	}
end

--- The name as the provider's server wants it; nil for a model that Wrench cannot reach there.
local function served_name(section: string, name: any): string?
	if type(name) ~= "string" or not string.match(name, "^[^%s%c]+$") then
		return nil
	elseif section ~= "google-vertex" or string.find(name, "/", 1, true) then
		return name
	end
	return if string.match(name, "^claude") then nil else `google/{name}`
end

local function download(ctx: Context, url: string): any
	local response = ctx.http.request({ url = url, max_bytes = MAX_DOWNLOAD, timeout = 60000 })
	if response.status ~= 200 then
		error(`the server answered with status {response.status}`, 0)
	end
	local ok, data = pcall(json.decode, response.body, nil)
	if not ok then
		error("it is not JSON", 0)
	end
	return table_or_empty(data)
end

--- Stores the sections that providers use, and returns how many models they hold.
local function refresh(ctx: Context, url: string): number
	local data = download(ctx, url)
	local rows: { [string]: ModelFacts } = {}
	local count = 0
	for _, provider in ctx.llm.providers() do
		local section = provider.catalogue or ""
		for key, model in table_or_empty(table_or_empty(data[section]).models) do
			local name = served_name(section, key)
			if not name then
				continue
			end
			local id = `{section}/{name}`
			local facts = facts_of(name, table_or_empty(model))
			if facts and not rows[id] then
				rows[id] = facts
				count += 1
			end
		end
	end
	if count == 0 then
		error("it holds no models of any provider here, in the format of models.dev's api.json", 0)
	end
	ctx.llm.update_catalogue(rows)
	return count
end

return refresh
