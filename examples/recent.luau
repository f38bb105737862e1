--!strict
-- A subcommand for a profile: `wrench recent [WORDS]` lists the latest sessions of all workspaces.

local time = require("@wrench/time")

local plugin: Plugin = {
	inject = { "app", "session", "ui" },
	permissions = { observe = true },
	apply = function(ctx: Context)
		ctx.app.subcommand({
			name = "recent",
			description = "List the latest sessions, or those that hold some words",
			run = function(args: { string }): number?
				local query = if #args > 0 then table.concat(args, " ") else nil
				local sessions = ctx.session.list({ all = true, query = query, limit = 20 })
				for _, session in sessions do
					local day = time.format(session.modified, "%Y-%m-%d")
					ctx.ui.print(`{day}  {session.id}  {session.cwd}  {session.title}`)
				end
				-- As with grep, finding nothing is status 1.
				return if #sessions > 0 then 0 else 1
			end,
		})
	end,
}

return plugin
