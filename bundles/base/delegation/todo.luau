--!strict
-- The list lives in the session log, so it follows a resume, a fork and an undo.

local picker = require("../lib/picker")
local todo_panel = require("./todo_panel")

type Item = todo_panel.Item

--- The list as the panel has it, since that is drawn at each key and the log may be long.
--- One that is all done stays only while the turn that wrote it runs.
type Pinned = { items: { Item }, is_of_this_turn: boolean, last_seq: number? }

local MAX_ITEMS = 50
local MARKS: { [string]: string } = { pending = "[ ]", active = "[>]", done = "[x]" }

local function current(ctx: Context, agent: Agent): { Item }
	local records = ctx.session.records(agent, "list")
	return if #records > 0 then records[#records].data.items else {}
end

local function render(items: { Item }): string
	local lines: { string } = {}
	for index, item in items do
		lines[index] = `{MARKS[item.status]} {(string.gsub(item.text, "%s*\n%s*", " "))}`
	end
	return if #lines > 0 then table.concat(lines, "\n") else "The to-do list is empty."
end

local function count_done(items: { Item }): number
	local done = 0
	for _, item in items do
		done += if item.status == "done" then 1 else 0
	end
	return done
end

local function tally(items: { Item }): string
	return `{count_done(items)} of {#items} done`
end

--- Between turns the session may be rewound, which changes its last message.
local function pinned_of(ctx: Context, agent: Agent): Pinned
	local known: Pinned? = agent.state.pinned
	if known and agent.busy then
		return known
	end
	local last: Message? = agent.messages(-1)[1]
	local last_seq = last and last.seq
	if known and known.last_seq == last_seq then
		return known
	end
	local pinned: Pinned = { items = current(ctx, agent), is_of_this_turn = false, last_seq = last_seq }
	agent.state.pinned = pinned
	return pinned
end

local function draw(ctx: Context, agent: Agent, width: number): Lines?
	local pinned = pinned_of(ctx, agent)
	local items = pinned.items
	if #items == 0 or count_done(items) == #items and not pinned.is_of_this_turn then
		return nil
	end
	return todo_panel.draw(items, tally(items), width)
end

local function add_panel(ctx: Context)
	ctx.ui.panel({
		name = "todo",
		draw = function(agent: Agent, width: number): Lines?
			return draw(ctx, agent, width)
		end,
	})
	for _, name in { "turn/start", "turn/end" } do
		ctx.on(name, function(event: { agent: Agent })
			event.agent.state.pinned = nil
		end)
	end
end

local plugin: Plugin = {
	name = "tool-todo",
	description = "The todo tool, its panel, and /todo.",
	inject = { "app", "tools", "commands", "session", "ui" },
	permissions = { observe = true },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "todo",
			description = "Set the whole to-do list that the user sees, for work of many steps. Omit `items` to read it.",
			parameters = {
				type = "object",
				properties = {
					items = {
						type = "array",
						maxItems = MAX_ITEMS,
						items = {
							type = "object",
							properties = {
								text = { type = "string" },
								status = { type = "string", enum = { "pending", "active", "done" } },
							},
							required = { "text", "status" },
						},
					},
				},
				additionalProperties = false,
			},
			read_only = true,
			meta = { kind = "think" },
			run = function(args: { items: { Item }? }, call: Call): (string, any)
				local items = args.items
				if not items then
					return render(current(ctx, call.agent)), nil
				end
				ctx.session.append(call.agent, "list", { items = items })
				call.agent.state.pinned = { items = items, is_of_this_turn = call.agent.busy }
				if not call.agent.parent and not picker.is_available(ctx) then
					ctx.ui.print(render(items))
				end
				return `{tally(items)}.`, { summary = tally(items) }
			end,
		})

		add_panel(ctx)

		ctx.commands.register({
			name = "todo",
			description = "Show the agent's to-do list",
			during_turn = true,
			run = function(_: string, agent: Agent): string?
				ctx.ui.print(render(current(ctx, agent)))
				return nil
			end,
		})
	end,
}

return plugin
