--!strict
-- The menus of `/` and `@`.

local mention = require("../lib/mention")

--- Listing a large tree would compete with the first frame.
local WARM_DELAY = 300

local menus = {}

--- Whatever a usage has outside brackets must be given.
local function needs_argument(usage: string?): boolean
	local required = string.gsub(usage or "", "%b[]", "")
	return string.find(required, "%w") ~= nil
end

--- /help is first, so that a slash and Enter changes nothing.
local function comes_before(a: Item, b: Item): boolean
	if a.label == "/help" or b.label == "/help" then
		return b.label ~= "/help"
	end
	return a.label < b.label
end

local function command_items(ctx: Context): { Item }
	local items: { Item } = {}
	for index, command in ctx.commands.list() do
		items[index] = {
			label = `/{command.name}`,
			detail = if command.usage then `{command.description} · {command.usage}` else command.description,
			send = not needs_argument(command.usage),
		}
	end
	table.sort(items, comes_before)
	return items
end

local function argument_items(ctx: Context, line: string): { Item }
	local items: { Item } = {}
	for index, word in ctx.commands.complete(line) do
		items[index] = { label = word }
	end
	return items
end

local function file_items(ctx: Context, query: string): { Item }
	local unquoted = string.gsub(query, '"', "")
	local items: { Item } = {}
	for index, path in ctx.fs.find(unquoted) do
		items[index] = { label = path, value = mention.write(path) }
	end
	return items
end

function menus.register(ctx: Context)
	ctx.ui.complete({
		trigger = "/",
		line = true,
		items = function(query: string): { Item }?
			return if string.find(query, "%s") then argument_items(ctx, `/{query}`) else command_items(ctx)
		end,
	})
	ctx.ui.complete({
		trigger = "@",
		sorted = true,
		items = function(query: string): { Item }?
			return file_items(ctx, query)
		end,
	})

	if ctx.ui.draft() then
		ctx.after(WARM_DELAY, function()
			-- A failure is told when the menu is opened.
			pcall(ctx.fs.find, "", { limit = 1 })
		end)
	end
end

return menus
