--!strict
-- How much of each request goes to instruction files.

local path = require("@wrench/path")

local NAMES = { "AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md" }
local MAX_FILE_BYTES = 8192
local MAX_PROJECT_BYTES = 32768
local MAX_TOTAL_BYTES = 49152

local function stat(ctx: Context, file: string): Stat?
	local ok, found = pcall(ctx.fs.stat, file)
	return if ok then found else nil
end

--- From `cwd` up to the root of its repository; only `cwd` if it is in none.
local function folders_of(ctx: Context, cwd: string): { string }
	local folders = { cwd }
	while not stat(ctx, `{folders[#folders]}/.git`) do
		if folders[#folders] == "/" then
			return { cwd }
		end
		table.insert(folders, path.dirname(folders[#folders]))
	end
	return folders
end

local instruction_size = {}

function instruction_size.report(ctx: Context, cwd: string): string
	local lines: { string } = {}
	local project = 0
	for _, folder in folders_of(ctx, cwd) do
		local seen: { [string]: boolean } = {}
		for _, name in NAMES do
			local file = path.join(folder, name)
			local found = stat(ctx, file)
			local readable, digest = pcall(ctx.fs.hash, file)
			if found and readable and not seen[digest] then
				seen[digest] = true
				project += found.size
				if found.size > MAX_FILE_BYTES then
					table.insert(
						lines,
						`⚠️ {file} has {found.size} bytes, over {MAX_FILE_BYTES}; move detail to the vault`
					)
				end
			end
		end
	end
	local own = stat(ctx, `{ctx.paths.wrench_home}/AGENTS.md`)
	local all = project + if own then own.size else 0
	local mark = if project > MAX_PROJECT_BYTES or all > MAX_TOTAL_BYTES then "⚠️" else "✅"
	table.insert(
		lines,
		`{mark} instructions: {project} of {MAX_PROJECT_BYTES} bytes in the project, {all} of {MAX_TOTAL_BYTES} in all`
	)
	return table.concat(lines, "\n")
end

return instruction_size
