--!strict
-- A guard: keeps write and edit away from generated files. It does not see what a bash command writes.

local path = require("@wrench/path")

local plugin: Plugin = {
	inject = { "fs" },
	permissions = { guard = true, read = "session" },
	config = {
		type = "object",
		properties = {
			names = { type = "array", items = { type = "string" }, default = { "*.lock", "package-lock.json" } },
		},
	},
	apply = function(ctx: Context, config: { names: { string } })
		ctx.on("tools/pre-execute", function(call: ToolEvent): Decision?
			if call.name ~= "write" and call.name ~= "edit" then
				return nil
			end
			-- Resolved, so that a link to the file is caught too.
			local name = path.basename(ctx.fs.resolve(call.args.path))
			for _, glob in config.names do
				if path.matches(glob, name) then
					return { kind = "deny", reason = `{name} is generated; run the tool that makes it` }
				end
			end
			return nil
		end)
	end,
}

return plugin
