--!strict
-- The list lives in the session log, so it follows a resume, a fork and an undo.

type Item = { text: string, status: string }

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

local function tally(items: { Item }): string
	local done = 0
	for _, item in items do
		done += if item.status == "done" then 1 else 0
	end
	return `{done} of {#items} done`
end

local plugin: Plugin = {
	name = "tool-todo",
	description = "The todo tool, and /todo.",
	inject = { "tools", "commands", "session", "ui" },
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
				if not call.agent.parent then
					ctx.ui.print(render(items))
				end
				return `{tally(items)}.`, { summary = tally(items) }
			end,
		})

		ctx.commands.register({
			name = "todo",
			description = "Show the agent's to-do list",
			run = function(_: string, agent: Agent): string?
				ctx.ui.print(render(current(ctx, agent)))
				return nil
			end,
		})
	end,
}

return plugin
