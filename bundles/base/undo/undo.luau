--!strict
-- Records turns as they happen, and takes them back.

local Recorder = require("./recorder")
local diff = require("./diff")
local picker = require("../lib/picker")
local redo = require("./redo")
local rewind = require("./rewind")
local summary = require("./summary")

local plugin: Plugin = {
	name = "undo",
	description = "/undo, /rewind and /redo, for conversation, files and attached plugins together. Also /diff.",
	inject = { "commands", "fs", "session", "ui", "app" },
	permissions = { steer = true, input = true, read = "session", write = "session" },
	config = {
		type = "object",
		properties = {
			max_mb = { type = "integer", minimum = 1, default = 2048, description = "The most disk for snapshots" },
		},
	},
	apply = function(ctx: Context, config: { max_mb: number })
		local recorder = Recorder.new(ctx, config.max_mb * 1024 * 1024)
		local attachments: any = nil

		ctx.inject({ "attachments" }, function(inner: Context)
			inner.effect(function()
				attachments = inner.attachments
				return function()
					attachments = nil
				end
			end)
		end)

		ctx.on("session/start", function(event: SessionStart)
			recorder.watch(event.agent)
		end)

		ctx.on("turn/start", function(event: TurnStart)
			if not event.agent.parent then
				recorder.begin(event.agent, event.seq, event.text)
			end
		end)

		ctx.on("tools/before-run", function(event: ToolEvent)
			if not event.tool.read_only and event.tool.meta.changes_files ~= false then
				local ok, why = pcall(function(): any
					return recorder.before(event)
				end)
				if not ok then
					ctx.ui.notify(`/undo may miss what {event.name} changes: {why}`, "warning")
				end
			end
		end, { order = 100, timeout = 600000 })

		ctx.on("tools/result", recorder.after, { order = 100, timeout = 600000 })

		ctx.on("turn/end", function(event: TurnEnd)
			if event.agent.parent then
				return
			end
			recorder.finish(event.agent)
			if picker.is_available(ctx) then
				summary.show(ctx, event.agent)
			end
		end, { order = 100, timeout = 600000 })

		diff.register(ctx)

		ctx.commands.register({
			name = "undo",
			description = "Take back the last turn: conversation, files and attached plugins",
			run = function(line: string, agent: Agent): string?
				if line ~= "" then
					error("invalid: /undo takes nothing; to take back several turns, use /rewind", 0)
				end
				return rewind.last(ctx, attachments, agent)
			end,
		})

		ctx.commands.register({
			name = "rewind",
			description = "Go back to before an earlier turn",
			usage = "[TURN]",
			run = function(line: string, agent: Agent): string?
				return rewind.chosen(ctx, attachments, agent, line)
			end,
		})

		ctx.commands.register({
			name = "redo",
			description = "Bring back what the last undo took",
			usage = "[files]",
			fallback = true,
			run = function(line: string, agent: Agent): string?
				if line ~= "" and line ~= "files" then
					error('invalid: /redo takes nothing, or "files" to leave the conversation as it is', 0)
				end
				return redo.run(ctx, attachments, agent, line == "files")
			end,
		})
	end,
}

return plugin
