--!strict

--- The first key that reaches this plugin's handler of that name. A stronger handler may have taken them all.
local function bound_key(ctx: Context, name: string): string?
	local taken: { [string]: boolean } = {}
	for _, info in ctx.ui.keys() do
		local is_wanted = info.name == name and info.plugin == ctx.id
		for _, key in info.keys do
			if is_wanted and not taken[key] then
				return key
			end
			taken[key] = true
		end
	end
	return nil
end

return bound_key
