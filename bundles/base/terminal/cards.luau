--!strict
-- How a tool call looks, unless another plugin draws it.

local bound_key = require("./bound_key")
local rows = require("./rows")
local styled = require("@wrench/styled")
local text = require("@wrench/text")
local title = require("./title")

local GUTTER_COLUMNS = 2
local DIFF_ROWS = 40
local HEAD_LINES = 2
local TAIL_LINES = 4
local TEXT_LINES = HEAD_LINES + TAIL_LINES
local ROWS_PER_LINE = 4
local MAX_LINE_BYTES = 2000

--- `hidden` lines are left out between the two parts.
type Excerpt = { head: { StyledLine }, hidden: number, tail: { StyledLine } }

local cards = {}

local function append(list: { StyledLine }, more: { StyledLine })
	table.move(more, 1, #more, #list + 1, list)
end

local function split(content: string): { string }
	local lines = string.split(content, "\n")
	while #lines > 0 and not string.find(lines[#lines], "%S") do
		table.remove(lines)
	end
	return lines
end

local function diff_excerpt(diff: string, path: any, width: number): Excerpt
	local lines = split(diff)
	-- More than is shown, since a line's changed words are found from its new form further down.
	local start: { string } = {}
	for index = 1, math.min(#lines, 2 * DIFF_ROWS) do
		start[index] = text.excerpt(lines[index], MAX_LINE_BYTES)
	end
	local drawn = styled.diff(table.concat(start, "\n"), if type(path) == "string" then path else nil)
	local head: { StyledLine } = {}
	local hidden = #drawn + #lines - #start
	for _, line in drawn do
		if #head >= DIFF_ROWS and hidden > 1 then
			break
		end
		append(head, rows.first(rows.wrap(line, width, rows.is_diff_code(line)), ROWS_PER_LINE, width))
		hidden -= 1
	end
	return { head = head, hidden = hidden, tail = {} }
end

--- The title already says how a call ended.
local function output_lines(result: title.Result): { string }
	local lines = split(result.text)
	local summary = title.data(result).summary
	if title.is_cancelled(result) then
		local has_heading = string.find(lines[2] or "", "output so far:$") ~= nil
		return table.move(lines, if has_heading then 3 else 2, #lines, 1, {})
	elseif type(summary) == "string" and lines[#lines] == `[{summary}]` then
		table.remove(lines)
	end
	return lines
end

local function text_excerpt(result: title.Result, width: number): Excerpt
	local lines = output_lines(result)
	local data = title.data(result)
	-- What a failed command printed is not itself the error.
	local is_message = result.error and data.summary == nil and not title.is_cancelled(result)
	local style = if is_message then "error" else "muted"
	local rows_per_line = if is_message then ROWS_PER_LINE else math.max(TEXT_LINES // math.max(#lines, 1), 1)

	local function draw(first: number, last: number): { StyledLine }
		local drawn: { StyledLine } = {}
		for index = first, last do
			local line: StyledLine = { { text = text.excerpt(lines[index], MAX_LINE_BYTES), style = style } }
			if rows_per_line == 1 then
				table.insert(drawn, styled.clip(line, width))
			else
				append(drawn, rows.first(rows.wrap(line, width), rows_per_line, width))
			end
		end
		return drawn
	end

	if #lines <= TEXT_LINES + 1 then
		return { head = draw(1, #lines), hidden = 0, tail = {} }
	end
	-- A subagent's answer is read from its start, but a command says how it went at its end.
	local tail = if data.session and not result.error then 0 else TAIL_LINES
	return { head = draw(1, TEXT_LINES - tail), hidden = #lines - TEXT_LINES, tail = draw(#lines - tail + 1, #lines) }
end

local function gap(ctx: Context, hidden: number): StyledLine
	local key = bound_key(ctx, "expand")
	local hint = if key then ` ({key})` else ""
	return { { text = `… {hidden} more lines{hint}`, style = "muted italic" } }
end

local function body(ctx: Context, input: CardInput, result: title.Result): { StyledLine }
	local data = title.data(result)
	local width = input.width - GUTTER_COLUMNS
	local excerpt: Excerpt
	if type(data.diff) == "string" and not result.error then
		excerpt = diff_excerpt(data.diff, data.path or type(input.args) == "table" and input.args.path, width)
	elseif input.read_only and not result.error and type(data.summary) == "string" then
		return {}
	else
		excerpt = text_excerpt(result, width)
	end

	local lines = excerpt.head
	if excerpt.hidden > 0 then
		table.insert(lines, gap(ctx, excerpt.hidden))
	end
	append(lines, excerpt.tail)
	for index, line in lines do
		table.insert(line, 1, { text = if index == #lines then "└ " else "│ ", style = "border" })
	end
	return lines
end

function cards.register(ctx: Context)
	ctx.ui.card("*", function(input: CardInput): { title: Styled?, body: Lines? }?
		local result = input.result
		local use: title.ToolUse = { name = input.name, args = input.args, result = result, subject = input.subject }
		return { title = title.draw(use, input.width), body = if result then body(ctx, input, result) :: any else nil }
	end)
end

return cards
