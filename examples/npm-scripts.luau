--!strict
-- A prompt section: tells the model which scripts package.json has.

local json = require("@wrench/json")

local function scripts(ctx: Context): { string }
	local names: { string } = {}
	for name in json.decode(ctx.fs.read("package.json")).scripts or {} do
		table.insert(names, name :: string)
	end
	-- The same text each time keeps the provider's cache.
	table.sort(names)
	return names
end

local plugin: Plugin = {
	inject = { "prompt", "fs" },
	permissions = { steer = true, read = { "{workspace}/package.json" } },
	apply = function(ctx: Context)
		ctx.prompt.section({
			name = "npm-scripts",
			order = 50,
			text = function(): string?
				local names: { string } = if ctx.fs.stat("package.json") then scripts(ctx) else {}
				return if #names > 0 then `Scripts for npm run: {table.concat(names, ", ")}` else nil
			end,
		})
	end,
}

return plugin
