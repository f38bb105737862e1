--!strict
-- /mcp

local foreign = require("./foreign")
local markdown = require("../lib/markdown")
local shelf = require("./shelf")
local supervisor = require("./supervisor")
local text = require("@wrench/text")
local words = require("../lib/words")

local MAX_ROWS = 100
local POLL = 25

local EXAMPLE = markdown.block('[mcp.NAME]\ncommand = "PROGRAM"\nargs = []', "toml")

local command = {}

local function problems_of(link: any): { string }
	local problems: { string } = {}
	for _, kind in if link.state == "connected" then { "tools", "prompts" } else {} do
		local own: { string } = link.visit.lists[kind].problems
		table.move(own, 1, #own, #problems + 1, problems)
	end
	return problems
end

local function prompts_of(link: any): { Command }
	return if link.state == "connected" then link.visit.commands else {}
end

local function overview(links: { any }): string
	local rows: { { string } } = {}
	for index, link in links do
		local tools, is_deferred = shelf.of(link.ctx)
		rows[index] = {
			markdown.code(link.server.name),
			link.state .. (if #problems_of(link) > 0 then ", with problems" else ""),
			`{#tools}{if is_deferred then " (deferred)" else ""}`,
			tostring(#prompts_of(link)),
			markdown.plain(link.server.source),
		}
	end
	return markdown.table({ "Server", "State", "Tools", "Prompts", "Declared by" }, rows)
		.. "\n\n`/mcp NAME` shows a server's tools and log."
end

local function listing(heading: string, lines: { string }): string?
	local more = if #lines > MAX_ROWS then `\n- and {#lines - MAX_ROWS} more` else ""
	return if #lines > 0
		then `**{heading}**\n\n- {table.concat(lines, "\n- ", 1, math.min(#lines, MAX_ROWS))}{more}`
		else nil
end

local function headline(link: any): string
	local line = `{markdown.code(link.server.name)}: {link.state}`
	if link.state ~= "connected" then
		return line
	end
	local info = foreign.object(link.visit.connection.info)
	local about = foreign.object(info.serverInfo)
	local product = text.trim(`{foreign.line(about.name, 100)} {foreign.line(about.version, 40)}`)
	local protocol = foreign.line(info.protocolVersion, 20)
	return line .. markdown.plain(`{if product ~= "" then ` to {product}` else ""}, protocol {protocol}`)
end

local function log_of(visit: any): string?
	local log = text.trim(`{text.trim(visit.connection.log())}\n{table.concat(visit.messages, "\n")}`)
	return if log ~= "" then `**Log**\n\n{markdown.block(text.clean(log))}` else nil
end

local function detail(link: any): string
	local tools, is_deferred = shelf.of(link.ctx)
	local tool_lines: { string }, prompt_lines: { string }, problems = {}, {}, problems_of(link)
	for index, tool in tools :: { Tool } do
		local mark = if tool.read_only then " (read-only)" else ""
		tool_lines[index] = `{markdown.code(tool.name)}{mark}: {markdown.plain(foreign.line(tool.description, 60))}`
	end
	for index, prompt in prompts_of(link) do
		local usage = text.trim(`/{prompt.name} {prompt.usage or ""}`)
		prompt_lines[index] = `{markdown.code(usage)}: {markdown.plain(prompt.description)}`
	end
	for index, problem in problems do
		problems[index] = markdown.plain(problem)
	end
	table.sort(tool_lines)
	table.sort(prompt_lines)

	local parts: { string? } = { headline(link) }
	parts[#parts + 1] = if link.reason then `**Last failure**\n\n{markdown.block(link.reason)}` else nil
	parts[#parts + 1] = listing(if is_deferred then "Tools, loaded on demand" else "Tools", tool_lines)
	parts[#parts + 1] = listing("Prompts", prompt_lines)
	parts[#parts + 1] = listing("Problems", problems)
	parts[#parts + 1] = if link.visit then log_of(link.visit) else nil
	return table.concat(parts :: any, "\n\n")
end

local function named(ctx: Context): { { name: string, link: any } }
	local all: { { name: string, link: any } } = {}
	for index, link in supervisor.links(ctx) :: { any } do
		all[index] = { name = link.server.name, link = link }
	end
	return all
end

local function pick(ctx: Context, name: string): any
	return words.pick(named(ctx), "name", name, "MCP server", "/mcp lists them").link
end

local function reconnect(ctx: Context, name: string): string
	if name == "" then
		error("invalid: name a server, as in /mcp reconnect NAME", 0)
	end
	local link = pick(ctx, name)
	supervisor.reconnect(link)
	-- Its own ctx raises if the declaration goes meanwhile, so this cannot wait for ever.
	while link.state == "connecting" do
		link.ctx.sleep(POLL)
	end
	return headline(link)
end

function command.run(ctx: Context, line: string): string
	local first, rest = words.split(line)
	if first == "reconnect" then
		return reconnect(ctx, rest)
	elseif first ~= "" then
		return detail(pick(ctx, line))
	end
	local links = supervisor.links(ctx)
	if #links > 0 then
		return overview(links)
	end
	local config = markdown.code(`{ctx.paths.wrench_home}/config.toml`)
	return `No MCP server is declared. Add one to {config}:\n\n{EXAMPLE}`
end

function command.complete(ctx: Context, line: string): { string }
	local finished, candidates = words.finished(line), words.pluck(named(ctx), "name")
	if #finished == 0 then
		table.insert(candidates, "reconnect")
	elseif #finished > 1 or finished[1] ~= "reconnect" then
		return {}
	end
	return candidates
end

return command
