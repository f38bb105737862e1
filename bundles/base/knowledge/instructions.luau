--!strict
-- The prompt section made of AGENTS.md files.

local document = require("./document")

local MAX_FILE = 32000
local MAX_TOTAL = 64000

local INTRODUCTION = "Follow these instructions from the user and the project. Where they differ, the later wins."

local function instructions_section(ctx: Context, files: { string }, warn: (problem: string) -> ()): string
	local parts: { string } = {}
	local left = MAX_TOTAL
	local seen: { [string]: boolean } = {}
	-- The nearest file has the first claim on the space.
	for index = #files, 1, -1 do
		local file = files[index]
		local limit = math.clamp(left, 0, MAX_FILE)
		local ok, content, is_cut = pcall(document.read, ctx.fs, file, limit)
		if not ok then
			warn(`{file} is skipped: {content}`)
		elseif content ~= "" and not seen[content] then
			seen[content] = true
			left -= #content
			table.insert(parts, 1, `<instructions from="{file}">\n{content}\n</instructions>`)
			if is_cut then
				warn(`Only the first {limit} bytes of {file} are in the prompt; move details into skills.`)
			end
		end
	end
	return if #parts > 0 then `{INTRODUCTION}\n\n{table.concat(parts, "\n\n")}` else ""
end

return instructions_section
