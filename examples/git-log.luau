--!strict
-- A tool that runs a program: the latest commits that touched a path.

local plugin: Plugin = {
	inject = { "tools", "exec" },
	-- A program sees only what its plugin may read: without `read`, git would find no repository.
	permissions = { exec = { "git" }, read = { "{workspace}" } },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "git_log",
			description = "List the last 20 commits that touched a file or folder.",
			parameters = { type = "object", properties = { path = { type = "string" } }, required = { "path" } },
			read_only = true,
			run = function(args: { path: string })
				-- A list needs no quoting. A string would be a line for bash, and need the right to run that.
				local exit = ctx.exec.run({ "git", "log", "-20", "--format=%h %as %s", "--", args.path })
				if exit.code ~= 0 then
					error(`failed: {exit.stderr}`, 0)
				end
				return if exit.stdout == "" then "No commit touched it." else exit.stdout
			end,
		})
	end,
}

return plugin
