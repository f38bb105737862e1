--!strict
-- A tool: counts the words in a file.

local plugin: Plugin = {
	inject = { "tools", "fs" },
	permissions = { read = { "{workspace}" } },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "wordcount",
			description = "Count the words in a file.",
			parameters = { type = "object", properties = { path = { type = "string" } }, required = { "path" } },
			read_only = true,
			run = function(args: { path: string })
				local _, words = string.gsub(ctx.fs.read(args.path), "%S+", "")
				return `{words} words`
			end,
		})
	end,
}

return plugin
