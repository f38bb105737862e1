--!strict
-- What /plugins says of a plugin, in its list and in its picker alike.

local plugin_facts = {}

--- Each right that is held, with what it covers if `detailed`.
function plugin_facts.rights(info: PluginInfo, detailed: boolean): { string }
	local held: { string } = {}
	for right, value in info.permissions :: { [string]: any } do
		local scope = if type(value) == "table" then table.concat(value, ", ") else value
		if scope and scope ~= "" then
			table.insert(held, if detailed and scope ~= true then `{right}: {scope}` else right)
		end
	end
	table.sort(held)
	return held
end

function plugin_facts.problems(info: PluginInfo): { string }
	local found: { string } = {}
	if info.waiting and #info.waiting > 0 then
		table.insert(found, `waits for {table.concat(info.waiting, ", ")}`)
	end
	if info.error then
		table.insert(found, info.error)
	end
	if info.reload_error then
		table.insert(found, `the last save is not in use: {info.reload_error}`)
	end
	return found
end

return plugin_facts
