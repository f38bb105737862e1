--!strict
-- What /mcp shows of the servers, as Markdown.

local connection = require("./connection")
local markdown = require("../lib/markdown")
local supervisor = require("./supervisor")
local text = require("@wrench/text")
local tool_registry = require("./tool_registry")
local untrusted = require("./untrusted")

local MAX_ROWS = 100

type Supervisor = supervisor.Supervisor

local status = {}

local function live_connection(server: Supervisor): connection.State?
	return if server.state == "connected" then server.connection else nil
end

local function tools_of(server: Supervisor): ({ Tool }, boolean)
	if not server.connection then
		return {}, false
	end
	return tool_registry.get(server.connection.ctx)
end

local function prompts_of(server: Supervisor): { Command }
	local live = live_connection(server)
	return if live then live.commands else {}
end

local function problems_of(server: Supervisor): { string }
	local live = live_connection(server)
	if not live then
		return {}
	end
	local problems = table.clone(live.lists.tools.problems)
	for _, problem in live.lists.prompts.problems do
		table.insert(problems, problem)
	end
	return problems
end

function status.overview(servers: { Supervisor }): string
	local rows: { { string } } = {}
	for index, server in servers do
		local tools, is_deferred = tools_of(server)
		rows[index] = {
			markdown.code(server.name),
			server.state .. (if #problems_of(server) > 0 then ", with problems" else ""),
			`{#tools}{if is_deferred then " (deferred)" else ""}`,
			tostring(#prompts_of(server)),
			markdown.plain(server.server.source),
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

function status.headline(server: Supervisor): string
	local line = `{markdown.code(server.name)}: {server.state}`
	local live = live_connection(server)
	if not live then
		return line
	end
	local info = untrusted.object(live.rpc.info)
	local about = untrusted.object(info.serverInfo)
	local product = text.trim(`{untrusted.line(about.name, 100)} {untrusted.line(about.version, 40)}`)
	local protocol = untrusted.line(info.protocolVersion, 20)
	return line .. markdown.plain(`{if product ~= "" then ` to {product}` else ""}, protocol {protocol}`)
end

local function log_of(last: connection.State): string?
	local log = text.trim(`{text.trim(last.rpc.log())}\n{table.concat(last.messages, "\n")}`)
	return if log ~= "" then `**Log**\n\n{markdown.block(text.clean(log))}` else nil
end

function status.detail(server: Supervisor): string
	local tools, is_deferred = tools_of(server)
	local tool_lines: { string } = {}
	local prompt_lines: { string } = {}
	local problems = problems_of(server)
	for index, tool in tools do
		local mark = if tool.read_only then " (read-only)" else ""
		tool_lines[index] = `{markdown.code(tool.name)}{mark}: {markdown.plain(untrusted.line(tool.description, 60))}`
	end
	for index, prompt in prompts_of(server) do
		local usage = text.trim(`/{prompt.name} {prompt.usage or ""}`)
		prompt_lines[index] = `{markdown.code(usage)}: {markdown.plain(prompt.description)}`
	end
	for index, problem in problems do
		problems[index] = markdown.plain(problem)
	end
	table.sort(tool_lines)
	table.sort(prompt_lines)

	local parts: { string? } = { status.headline(server) }
	parts[#parts + 1] = if server.reason then `**Last failure**\n\n{markdown.block(server.reason)}` else nil
	parts[#parts + 1] = listing(if is_deferred then "Tools, loaded on demand" else "Tools", tool_lines)
	parts[#parts + 1] = listing("Prompts", prompt_lines)
	parts[#parts + 1] = listing("Problems", problems)
	parts[#parts + 1] = if server.connection then log_of(server.connection) else nil
	return table.concat(parts :: any, "\n\n")
end

return status
