--!strict

local command = require("../lib/command")
local folders = require("../lib/folder")
local format = require("../features/format")
local path = require("@wrench/path")
local regex = require("@wrench/regex")
local shell = require("@wrench/shell")
local stacks = require("./stack")
local storage = require("../features/storage")
local text = require("@wrench/text")

local ARTIFACTS = folders.ARTIFACTS

local TEMPLATES: { { key: string, template: string } } = {
	{ key = "entry", template = require("./templates/entry.md") },
	{ key = "progress", template = require("./templates/progress.md") },
	{ key = "handoff", template = require("./templates/handoff.md") },
	{ key = "registry", template = require("./templates/registry.md") },
	{ key = "checklist", template = require("./templates/checklist.md") },
	{ key = "rubric", template = require("./templates/rubric.md") },
	{ key = "gate", template = require("./templates/gate.txt") },
}

local NO_CHECKS = `echo "{command.NO_CHECK}: put this project's lint and test commands in $0." >&2\nexit 1`

local function summary(folder: folders.Folder): string
	local readme = folder.read({ "README.md", "README.rst", "README.txt", "README" })
	local paragraph = readme and regex.find([[(?:\A|\n\n|(?m:^#.*)\n)(\p{L}.*(?:\n[\p{L}\p{N}`(].*)*)]], readme.text)
	return if paragraph then text.head((string.gsub(paragraph.groups[1], "\n", " ")), 400) else ""
end

local function gate_steps(stack: stacks.Stack): string
	local lines: { string } = {}
	for _, line in stack.static do
		table.insert(lines, `step "static checks" {line}`)
	end
	for _, line in stack.tests do
		table.insert(lines, `step "tests" {line}`)
	end
	return if #lines > 0 then table.concat(lines, "\n") else NO_CHECKS
end

local function values_for(folder: folders.Folder, stack: stacks.Stack): { [string]: string }
	local values: { [string]: string } = {}
	for key, names in ARTIFACTS do
		values[key] = folder.find(names) or names[1]
	end
	local built = if #stack.names > 0 then `, built with {table.concat(stack.names, " and ")}` else ""
	values.name = path.basename(folder.root)
	values.about = text.trim(`This is the project {values.name}{built}. {summary(folder)}`)
	values.setup = if #stack.setup > 0 then `- Set up: \`{table.concat(stack.setup, " && ")}\`\n` else ""
	values.check = `bash {shell.quote(values.gate)}`
	values.steps = gate_steps(stack)
	return values
end

local function init(fs: Fs, given: string?): (string, any)
	local folder = folders.open(fs, given)
	local stack = stacks.detect(folder, fs)
	local values = values_for(folder, stack)
	local created: { string } = {}
	local skipped: { string } = {}
	local notes: { string } = {}
	local function create(names: { string }, content: string)
		local existing = folder.find(names)
		if not existing then
			fs.write(path.join(folder.root, names[1]), content, { mode = "create" })
		end
		table.insert(if existing then skipped else created, existing or names[1])
	end

	local readable, feature_log = pcall(storage.open, fs, folder.root)
	if not readable then
		table.insert(notes, tostring(feature_log))
	elseif feature_log.state.corrupt then
		table.insert(notes, `{storage.describe(feature_log.state.corrupt)}; /features repair mends it.`)
	elseif feature_log.import then
		table.insert(skipped, feature_log.import.name)
		table.insert(notes, `{feature_log.import.name} is hand-kept; the first change of a feature imports it.`)
	else
		create({ format.LIST }, format.render_list(feature_log.state))
	end
	for _, file in TEMPLATES do
		create(ARTIFACTS[file.key], (string.gsub(file.template, "{{(%l+)}}", values)))
	end

	if table.find(created, values.gate) and #stack.tests == 0 then
		local outcome = if #stack.static == 0 then "fails until you add some" else "has static checks only"
		table.insert(notes, `No test command was found, so {values.gate} {outcome}.`)
	end
	local function listed(items: { string }): string
		return if #items > 0 then table.concat(items, ", ") else "none"
	end
	local report = `Stack: {listed(stack.names)}\nCreated: {listed(created)}\nSkipped, as they exist: {listed(skipped)}`
	return table.concat({ report, table.unpack(notes) }, "\n"),
		{ summary = `{#created} created, {#skipped} skipped`, created = created, skipped = skipped }
end

local plugin: Plugin = {
	name = "discipline-init",
	description = "The agent_discipline_init tool.",
	inject = { "tools", "fs" },
	permissions = { read = "session", write = "session" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "agent_discipline_init",
			description = "Add AGENTS.md, a feature list, progress log, handoff, check script and checklists "
				.. "to a repository. Skips what exists.",
			parameters = folders.PARAMETERS,
			run = function(args: { path: string? })
				return init(ctx.fs, args.path)
			end,
		})
	end,
}

return plugin
