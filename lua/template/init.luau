--!strict

local text = require("@wrench/text")

local plugin: Plugin = {
	name = "NAME",
	description = "Counts the lines of a file.",
	inject = { "tools", "fs" },
	permissions = { read = { "{workspace}" } },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "TOOL",
			description = "Count the lines of a file.",
			parameters = { type = "object", properties = { path = { type = "string" } }, required = { "path" } },
			read_only = true,
			run = function(args: { path: string })
				local lines = text.lines(ctx.fs.read(args.path))
				return `{#lines} lines`
			end,
		})
	end,
}

return plugin
