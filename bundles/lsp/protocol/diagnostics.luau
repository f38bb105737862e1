--!strict
-- Gets a file's errors from a server. Warnings and hints are left out.

local client = require("./client")
local source = require("./source")
local text = require("@wrench/text")
local uri = require("./uri")

local SEVERITY_ERROR = 1
local MAX_PROBLEMS = 1000
local MAX_MESSAGE = 300

--- typescript-language-server publishes in instalments, with no version, and not at all while a file stays clean.
--- This command of its own gives a whole answer.
local TSSERVER_REQUEST = "typescript.tsserverRequest"

--- `line` counts from 1. `code` is the text of that line, where the file is open.
export type Problem = { line: number, message: string, code: string }

local diagnostics = {}

--- Passes over what is malformed. `content` is the text that they refer to.
function diagnostics.errors(items: any, content: string?): { Problem }
	local problems: { Problem } = {}
	local lines: { source.Line }? = nil
	for _, item in items do
		local ok, line = pcall(function(): number
			return math.floor(item.range.start.line) + 1
		end)
		local is_error = ok and (item.severity or SEVERITY_ERROR) == SEVERITY_ERROR
		if is_error and type(item.message) == "string" and #problems < MAX_PROBLEMS then
			local known_lines = lines or source.lines(content or "")
			lines = known_lines
			local message = string.gsub(text.clean(text.head(item.message, 4 * MAX_MESSAGE)), "\u{A0}", " ")
			table.insert(problems, {
				line = line,
				message = text.excerpt((string.gsub(message, "%s+", " ")), MAX_MESSAGE),
				code = if known_lines[line] then text.trim(known_lines[line].text) else "",
			})
		end
	end
	return problems
end

local function has_tsserver(server: client.Client): boolean
	local provider = server.capabilities.executeCommandProvider
	local commands = type(provider) == "table" and provider.commands
	return type(commands) == "table" and table.find(commands, TSSERVER_REQUEST) ~= nil
end

local function ask_tsserver(server: client.Client, file: string): { any }
	local items = {}
	for _, command in { "syntacticDiagnosticsSync", "semanticDiagnosticsSync" } do
		local arguments: { any } = { command, { file = uri.from_path(file) } }
		local answer = server.request("workspace/executeCommand", { command = TSSERVER_REQUEST, arguments = arguments })
		for _, item in answer.body do
			if item.category == "error" then
				table.insert(items, { range = { start = { line = item.start.line - 1 } }, message = item.text })
			end
		end
	end
	return items
end

function diagnostics.can_pull(server: client.Client): boolean
	local is_offered = server.capabilities.diagnosticProvider or server.registered["textDocument/diagnostic"]
	return if is_offered then true else has_tsserver(server)
end

--- Whether what the server publishes only repeats, less reliably, what `pull` gives.
diagnostics.ignores_published = has_tsserver

function diagnostics.pull(server: client.Client, file: string, content: string): { Problem }
	if has_tsserver(server) then
		return diagnostics.errors(ask_tsserver(server, file), content)
	end
	local report = server.request("textDocument/diagnostic", { textDocument = { uri = uri.from_path(file) } })
	return diagnostics.errors(report.items, content)
end

return diagnostics
