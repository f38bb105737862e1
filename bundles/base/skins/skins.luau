--!strict
-- /skin, and the `skins` service through which any plugin adds one.

local markdown = require("../lib/markdown")
local paper = require("./paper")
local phosphor = require("./phosphor")
local words = require("../lib/words")

local KEY = "skin"
local NONE = "none"

--- `wear` draws through its own plugin's `ctx.ui`, and so with that plugin's rights. It returns the undos.
type Skin = { name: string, description: string?, wear: () -> { Undo } }

type ShippedSkin = {
	description: string,
	theme: Theme,
	status: (agent: Agent) -> Styled?,
	card: (call: CardInput) -> { title: Styled?, body: Styled? }?,
}

local SHIPPED: { [string]: ShippedSkin } = {
	paper = paper,
	phosphor = phosphor,
}

local function check(skin: any, skins: { [string]: Skin })
	if type(skin) ~= "table" or type(skin.name) ~= "string" or type(skin.wear) ~= "function" then
		error('invalid: write  ctx.skins.add({ name = "x", wear = function() return { ctx.ui.theme(...) } end })', 0)
	elseif not string.match(skin.name, "^%S+$") then
		error("invalid: the name of a skin is one word", 0)
	elseif skins[skin.name] or skin.name == NONE then
		error(`exists: the name "{skin.name}" is taken; give the skin another`, 0)
	end
end

local function listed(skins: { [string]: Skin }): { { name: string, description: string } }
	local all = {}
	for name, skin in skins do
		table.insert(all, { name = name, description = skin.description or "" })
	end
	table.sort(all, function(a: { name: string }, b: { name: string }): boolean
		return a.name < b.name
	end)
	table.insert(all, { name = NONE, description = "The standard look" })
	return all
end

local function overview(skins: { [string]: Skin }, current: string): string
	local rows: { { string } } = {}
	for index, skin in listed(skins) do
		local mark = if skin.name == current then " (in use)" else ""
		rows[index] = { markdown.code(skin.name) .. mark, markdown.plain(skin.description) }
	end
	return `{markdown.table({ "Skin", "Look" }, rows)}\n\nSwitch with \`/skin NAME\`.`
end

local function apply(ctx: Context)
	local skins: { [string]: Skin } = {}
	local active_undos: { Undo } = {}
	local current = NONE
	local started = false

	--- The old skin comes off only once the new one is on, so one that fails changes nothing.
	local function change(name: string)
		local new: { Undo } = if name == NONE then {} else skins[name].wear()
		if type(new) ~= "table" then
			error(`invalid: \`wear\` of the skin {name} must return a list of the undos that ctx.ui gave it`, 0)
		end
		local old = active_undos
		active_undos = new
		current = name
		for _, undo in old do
			-- Its plugin may be gone, and then the host has undone it.
			pcall(undo)
		end
	end

	local function restore()
		local name = ctx.store.get(KEY)
		if current == NONE and name and skins[name] then
			change(name)
		end
	end

	for name, look in SHIPPED do
		skins[name] = {
			name = name,
			description = look.description,
			wear = function(): { Undo }
				return {
					ctx.ui.theme(look.theme),
					ctx.ui.status({ name = "skin", text = look.status }),
					ctx.ui.card("*", look.card),
				}
			end,
		}
	end

	ctx.on("session/start", function()
		if not started then
			started = true
			restore()
		end
	end)

	ctx.provide("skins", function(consumer: Consumer)
		return {
			add = function(skin: Skin): Undo
				check(skin, skins)
				local undo = consumer.effect(function()
					skins[skin.name] = skin
					return function()
						skins[skin.name] = nil
						-- The choice stays in the store, so the skin is back when its plugin is.
						if current == skin.name then
							change(NONE)
						end
					end
				end)
				if started then
					restore()
				end
				return undo
			end,
		}
	end)

	ctx.commands.register({
		name = "skin",
		description = "List the skins, or change the look",
		usage = "[NAME]",
		run = function(name: string): string?
			if name == "" then
				return overview(skins, current)
			end
			words.pick(listed(skins), "name", name, "skin", "/skin lists them")
			change(name)
			ctx.store.set(KEY, if name == NONE then nil else name)
			return if name == NONE then "The standard look is back." else "Changed. `/skin none` changes it back."
		end,
		complete = function(): { string }
			return words.pluck(listed(skins), "name")
		end,
	})
end

local plugin: Plugin = {
	name = "skins",
	description = "/skin, with the skins paper and phosphor.",
	inject = { "commands", "store", "ui" },
	permissions = { observe = true },
	apply = apply,
}

return plugin
