--!strict

--- False where a mode hides this plugin's tool of that name, or it has given way to another.
local function has_own_tool(ctx: Context, name: string): boolean
	for _, tool in ctx.tools.list({ parameters = false }) do
		if tool.name == name then
			return tool.plugin == ctx.id
		end
	end
	return false
end

return has_own_tool
