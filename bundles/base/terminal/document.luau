--!strict
-- All that there is to read of one entry, as lines that are not yet wrapped.

local entries = require("./entries")
local rows = require("./rows")
local styled = require("@wrench/styled")
local text = require("@wrench/text")
local title = require("./title")
local yaml = require("@wrench/yaml")

--- Output stays a string until it is on the screen, since there may be a million lines of it.
export type Line = string | { spans: StyledLine, has_gutter: boolean? }

--- A longer line is cut into several, so that a key never has more than this to wrap.
local MAX_LINE_BYTES = 8000
local MAX_SPILL_BYTES = 2000000
local END_BYTES = 4000
local MAX_COLOURED_BYTES = 100000
local MAX_COLOURED_LINES = 5000

local document = {}

local function add_text(lines: { Line }, content: string, style: string?)
	local ending = if string.sub(content, -1) == "\n" then -2 else -1
	for _, line in string.split(string.sub(content, 1, ending), "\n") do
		local from = 1
		repeat
			local piece = line
			if #line > MAX_LINE_BYTES then
				piece = text.head(string.sub(line, from, from + MAX_LINE_BYTES + 3), MAX_LINE_BYTES)
			end
			lines[#lines + 1] = if style then { spans = { { text = piece, style = style } } } else piece
			from += math.max(#piece, 1)
		until from > #line
	end
end

local function can_colour(content: string): boolean
	return #content <= MAX_COLOURED_BYTES and #string.split(content, "\n") <= MAX_COLOURED_LINES
end

local function add_diff(lines: { Line }, diff: string, path: string?)
	if not can_colour(diff) then
		return add_text(lines, diff)
	end
	for _, spans in styled.diff(diff, path) do
		table.insert(lines, { spans = spans, has_gutter = rows.is_diff_code(spans) })
	end
end

--- A page of `read`, whose lines are "NUMBER|TEXT", and then its remarks.
local function add_page(lines: { Line }, page: string, path: string)
	local numbers: { string } = {}
	local code: { string } = {}
	local remarks: { string } = {}
	for _, line in string.split(page, "\n") do
		local number, content = string.match(line, "^(%d+)|(.*)$")
		if number and content then
			table.insert(numbers, number)
			table.insert(code, `{content}\n`)
		else
			table.insert(remarks, line)
		end
	end
	for index, spans in styled.code(table.concat(code), path) do
		local padding = string.rep(" ", #numbers[#numbers] - #numbers[index])
		table.insert(spans, 1, { text = `{padding}{numbers[index]}  `, style = "muted" })
		table.insert(lines, { spans = spans, has_gutter = true })
	end
	if #remarks > 0 then
		add_text(lines, table.concat(remarks, "\n"), "muted")
	end
end

--- The title has room for only a part of them.
local function add_arguments(lines: { Line }, args: any)
	if type(args) ~= "table" or next(args) == nil then
		return
	elseif type(args.command) == "string" then
		add_text(lines, `$ {args.command}`, "accent")
	else
		local fits, encoded = pcall(yaml.encode, args)
		add_text(lines, if fits then encoded else "[the arguments are too large to show]", "muted")
	end
	table.insert(lines, "")
end

--- Old spill files are cleared away, and then the log's ends are all that there is.
local function full_text(ctx: Context, result: title.Result): string
	local file = entries.spill_file(result)
	if not file then
		return result.text
	end
	local is_there, content = pcall(function()
		return ctx.fs.read(file, { length = MAX_SPILL_BYTES })
	end)
	if not is_there then
		return result.text
	elseif #content < MAX_SPILL_BYTES then
		return text.clean(content)
	end
	return `{text.clean(content)}\n[more is in {file}; this is how it ends]\n{text.tail(result.text, END_BYTES)}`
end

local function add_result(lines: { Line }, ctx: Context, use: title.ToolUse, result: title.Result)
	local data = title.data(result)
	local path = if type(data.path) == "string" then data.path else nil
	if type(data.diff) == "string" and data.diff ~= "" and not result.error then
		add_diff(lines, data.diff, path)
	elseif use.name == "read" and path and not result.error and can_colour(result.text) then
		add_page(lines, result.text, path)
	else
		add_arguments(lines, use.args)
		add_text(lines, full_text(ctx, result))
	end
end

local function add_steps(lines: { Line }, steps: { entries.Entry }, width: number)
	for _, step in steps do
		local result = step.use and step.use.result
		local style = if not result then "muted" elseif result.error then "error" else "success"
		local bullet: StyledLine = { { text = if step.use then "● " else "∴ ", style = style } }
		local rest = if step.reasoning
			then styled.clip({ { text = text.head(text.trim(step.reasoning), 1000), style = "reasoning" } }, width - 2)
			else entries.title(step, width - 2)
		lines[#lines + 1] = { spans = rows.join(bullet, rest) }
	end
end

local function add_subagent(lines: { Line }, ctx: Context, agent: Agent, entry: entries.Entry, width: number)
	local use = entry.use :: title.ToolUse
	if type(use.args) == "table" and type(use.args.prompt) == "string" then
		add_text(lines, use.args.prompt, "accent")
		table.insert(lines, "")
	end
	local has_log, steps = pcall(entries.read, ctx, agent, entry.session :: string)
	if has_log then
		add_steps(lines, steps, width)
	else
		add_text(lines, `[its steps cannot be shown: {steps}]`, "muted")
	end
	if not has_log or #steps > 0 then
		table.insert(lines, "")
	end
	if use.result then
		add_text(lines, full_text(ctx, use.result))
	else
		add_text(lines, "[still working]", "muted")
	end
end

--- It has at least one line.
function document.of(ctx: Context, agent: Agent, entry: entries.Entry, width: number): { Line }
	local lines: { Line } = {}
	if entry.session then
		add_subagent(lines, ctx, agent, entry, width)
	elseif entry.use and entry.use.result then
		add_result(lines, ctx, entry.use, entry.use.result)
	else
		add_text(lines, text.trim(entry.reasoning or ""))
	end
	return if #lines > 0 then lines else { "" }
end

return document
