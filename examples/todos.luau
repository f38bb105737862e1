--!strict
-- A slash command: /todos lists the TODO and FIXME comments.

local plugin: Plugin = {
	inject = { "commands", "fs", "ui" },
	permissions = { read = { "{workspace}" } },
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "todos",
			description = "List TODO and FIXME comments",
			usage = "[FOLDER]",
			run = function(folder: string): string?
				local options: SearchOptions = { path = if folder == "" then nil else folder, limit = 100 }
				local matches, more = ctx.fs.grep([[\b(TODO|FIXME)\b]], options)
				for _, match in matches do
					-- Printed as text, since what a command returns is read as Markdown.
					ctx.ui.print(`{match.path}:{match.line}: {match.text}`, "text")
				end
				return if more then "There are more: name a folder." else `Found {#matches}.`
			end,
		})
	end,
}

return plugin
