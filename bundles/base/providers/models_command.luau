--!strict
-- `wrench models`.

local json = require("@wrench/json")
local text = require("@wrench/text")

local refresh = require("./refresh")
local size = require("../context/size")

type Options = { query: string?, json: boolean, refresh: boolean }

--- One item of `--json`.
type Listed = {
	id: string,
	ready: boolean,
	context_window: number,
	output_limit: number?,
	price: Price?,
	images: boolean?,
	efforts: { string }?,
}

local HEADINGS = { "MODEL", "WINDOW", "OUTPUT", "$IN", "$CACHED", "$OUT", "IMAGES", "EFFORTS" }
local UNKNOWN = "?"

local models_command = {}

--- nil if the words do not fit the grammar.
local function parse(args: { string }): Options?
	local options: Options = { json = false, refresh = false }
	for _, word in args do
		if word == "--json" then
			options.json = true
		elseif word == "--refresh" then
			options.refresh = true
		elseif options.query or string.match(word, "^%-%-") or string.match(word, "%s") then
			return nil
		else
			options.query = word
		end
	end
	return options
end

local function matching(ctx: Context, query: string): { Listed }
	local wanted = text.lower(query)
	local found: { Listed } = json.array() :: any
	for _, provider in ctx.llm.providers() do
		if not provider.catalogue then
			continue
		end
		for _, name in ctx.llm.catalogue(provider.catalogue) do
			local id = `{provider.name}/{name}`
			if not string.find(text.lower(id), wanted, 1, true) then
				continue
			end
			local model = ctx.llm.model(id)
			found[#found + 1] = {
				id = id,
				ready = provider.ready,
				context_window = model.context_window,
				output_limit = model.output_limit,
				price = model.price,
				images = model.images,
				efforts = model.efforts,
			}
		end
	end
	return found
end

local function dollars(amount: number?): string
	return if amount then string.format("%.4g", amount) else UNKNOWN
end

local function cells(model: Listed): { string }
	local price: any = model.price or {}
	local efforts = model.efforts
	return {
		model.id,
		size.short(model.context_window),
		if model.output_limit then size.short(model.output_limit) else UNKNOWN,
		dollars(price.input),
		dollars(price.cached or price.input),
		dollars(price.output),
		if model.images == nil then UNKNOWN elseif model.images then "yes" else "no",
		if not efforts then UNKNOWN elseif #efforts == 0 then "none" else table.concat(efforts, " "),
	}
end

local function columns(models: { Listed }): string
	local rows = { HEADINGS }
	for _, model in models do
		table.insert(rows, cells(model))
	end
	local widths = table.create(#HEADINGS, 0)
	for _, row in rows do
		for index, cell in row do
			widths[index] = math.max(widths[index], text.width(cell))
		end
	end
	local lines: { string } = {}
	for _, row in rows do
		local padded: { string } = {}
		for index, cell in row do
			padded[index] = cell .. string.rep(" ", widths[index] - text.width(cell))
		end
		table.insert(lines, text.trim(table.concat(padded, "  ")))
	end
	return table.concat(lines, "\n")
end

local function run(ctx: Context, args: { string }, catalogue_url: string): number
	local options = parse(args)
	if not options then
		error("invalid: give one word to look for at most; see `wrench models --help`", 0)
	end
	if options.refresh then
		local ok, result = pcall(refresh, ctx, catalogue_url)
		if not ok then
			ctx.ui.notify(`cannot refresh from {catalogue_url}: {result}\n  the catalogue is unchanged`, "error")
			return 1
		elseif not (options.query or options.json) then
			ctx.ui.print(`Stored {result} {if result == 1 then "model" else "models"} from {catalogue_url}`)
			return 0
		end
	end

	local models = matching(ctx, options.query or "")
	if options.json then
		ctx.ui.print(json.encode(models, { order = { "id" } }))
	elseif #models > 0 then
		ctx.ui.print(columns(models))
	else
		ctx.ui.notify(
			`no model's name holds "{options.query or ""}"; \`wrench models --refresh\` gets new ones`,
			"error"
		)
		return 1
	end
	return 0
end

function models_command.register(ctx: Context, catalogue_url: string)
	ctx.app.subcommand({
		name = "models",
		description = "List the models in the catalogue: limits, prices, images and efforts",
		usage = "[QUERY] [--json] [--refresh]",
		fallback = true,
		accepts = function(args: { string }): boolean
			return parse(args) ~= nil
		end,
		run = function(args: { string }): number?
			return run(ctx, args, catalogue_url)
		end,
	})
end

return models_command
