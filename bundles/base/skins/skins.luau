--!strict
-- /skin, and the `skins` service through which any plugin adds one.

local markdown = require("../lib/markdown")
local paper = require("./paper")
local phosphor = require("./phosphor")
local picker = require("../lib/picker")
local sample = require("./sample")
local words = require("../lib/words")

local KEY = "skin"
local NONE = "none"

--- `wear` draws through its own plugin's `ctx.ui`, and so with that plugin's rights. It returns the undos.
--- `theme` is only for the sample in the picker.
type Skin = { name: string, description: string?, theme: Theme?, wear: () -> { Undo } }

type ShippedSkin = {
	description: string,
	theme: Theme,
	status: (agent: Agent) -> Styled?,
	card: (call: CardInput) -> { title: Styled?, body: Lines? }?,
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

local function pick(ctx: Context, skins: { [string]: Skin }, current: string): string?
	local items: { Item } = {}
	for index, skin in listed(skins) do
		items[index] = { label = skin.name, detail = skin.description, value = skin.name }
	end
	local chosen = ctx.ui.pick({
		title = "Skin",
		items = items,
		selected = picker.mark_current(items, current),
		preview = function(item: Item): Lines?
			if item.value == NONE then
				return sample({})
			end
			local skin: Skin? = skins[item.value :: string]
			return if skin and skin.theme then sample(skin.theme) else picker.span("It has no sample.", "muted")
		end,
	})
	return chosen and chosen.value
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
			theme = look.theme,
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

	local function switch(name: string): string
		words.pick(listed(skins), "name", name, "skin", "/skin lists them")
		change(name)
		ctx.store.set(KEY, if name == NONE then nil else name)
		return if name == NONE then "The standard look is back." else "Changed. `/skin none` changes it back."
	end

	ctx.commands.register({
		name = "skin",
		description = "Change the look, or list the skins",
		usage = "[NAME | list]",
		during_turn = true,
		run = function(name: string): string?
			if name == "" and picker.is_available(ctx) then
				local chosen = pick(ctx, skins, current)
				return if chosen and chosen ~= current then switch(chosen) else nil
			elseif name == "" or name == "list" and not skins[name] then
				return overview(skins, current)
			end
			return switch(name)
		end,
		complete = function(): { string }
			return words.pluck(listed(skins), "name")
		end,
	})
end

local plugin: Plugin = {
	name = "skins",
	description = "/skin, with the skins paper and phosphor.",
	inject = { "app", "commands", "store", "ui" },
	permissions = { observe = true },
	apply = apply,
}

return plugin
