--!strict
-- /keys, and the keys that the config binds anew.

local markdown = require("../lib/markdown")
local text = require("@wrench/text")
local words = require("../lib/words")

local keys = {}

local function describe(ctx: Context): string
	local rows: { { string } } = {}
	for index, info in ctx.ui.keys() do
		local bound = if #info.keys > 0 then table.concat(info.keys, ", ") else "none"
		rows[index] = { markdown.plain(bound), markdown.plain(info.description), markdown.code(info.name) }
	end
	local example = `[[row]]\nid = "{ctx.id}"\nconfig.keys = \{ newline = "ctrl+j", expand = ["f2"] }`
	return markdown.table({ "Keys", "What they do", "Name" }, rows)
		.. "\n\nCtrl+C always stops what is running. Bind the others by name, in your `config.toml`:\n\n"
		.. markdown.block(example)
end

local function bind(ctx: Context, name: string, value: any)
	local setting = `keys.{name} is left as it was`
	if type(value) ~= "string" and type(value) ~= "table" then
		ctx.app.warn(`{setting}: write a key or a list of keys, such as "ctrl+j" or ["f2", "f3"]`)
		return
	end
	local ok, failure = pcall(ctx.ui.bind, name, if type(value) == "string" then { value } else value)
	if not ok then
		ctx.app.warn(`{setting}: {failure}`)
	end
end

--- A name is bound only once something has it, since a misspelt one would take its keys from their action.
local function rebind(ctx: Context, configured: { [string]: any })
	local unbound = table.clone(configured)
	local has_warned = false

	local function bind_known(source: Context): { string }
		local known = words.pluck(source.ui.keys(), "name")
		for _, name in known do
			local value = unbound[name]
			unbound[name] = nil
			if value ~= nil then
				bind(ctx, name, value)
			end
		end
		return known
	end

	local function warn_of_unknown(known: { string })
		for name in unbound do
			local nearest = text.nearest(name, known)
			local cure = if nearest then `did you mean "{nearest}"?` else "/keys lists the names"
			ctx.app.warn(`keys.{name} binds nothing, since no key has that name; {cure}`)
		end
	end

	bind_known(ctx)
	ctx.on("plugin/status", function()
		bind_known(ctx)
	end)
	ctx.on("turn/end", function(event: TurnEnd)
		bind_known(event.agent.ctx)
	end)
	-- Last, since a plugin may add its keys when a session starts.
	ctx.on("session/start", function(event: SessionStart)
		local known = bind_known(event.agent.ctx)
		if not has_warned then
			has_warned = true
			warn_of_unknown(known)
		end
	end, { order = 1000 })
end

function keys.register(ctx: Context, configured: { [string]: any })
	ctx.commands.register({
		name = "keys",
		description = "List the keys, and how to change them",
		during_turn = true,
		run = function(): string?
			return describe(ctx)
		end,
	})
	if next(configured) then
		rebind(ctx, configured)
	end
end

return keys
