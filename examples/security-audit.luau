--!strict
-- A mode: a read-only security audit, entered with /mode security-audit or --mode security-audit.

local BRIEF = [[
You are auditing this project for security flaws, and cannot change it. Follow untrusted input to where it is used.
Report each finding with path:line, its severity, how it could be reached, and a fix. Say what you did not examine.]]

local plugin: Plugin = {
	inject = { "agents", "prompt" },
	permissions = { steer = true },
	apply = function(ctx: Context)
		ctx.agents.preset({
			name = "security-audit",
			description = "Look for security flaws, and change nothing",
			-- This is what makes writes fail, whichever tool, command or plugin tries.
			permissions = "read-only",
			-- This spares the model two tools that could only fail.
			tools = { deny = { "write", "edit" } },
			apply = function(mode: Context)
				mode.prompt.section({ name = "security-audit", text = BRIEF })
			end,
		})
	end,
}

return plugin
