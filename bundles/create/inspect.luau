--!strict
-- plugin_inspect: an overview, or all that goes by one name.

local definitions = require("./definitions")
local json = require("@wrench/json")
local text = require("@wrench/text")

local LUAU_GUIDE = require("./guides/luau.md")
local RUN_GUIDE = require("./guides/run.md")
local START_GUIDE = require("./guides/start.md")
local UI_GUIDE = require("./guides/ui.md")

type Topic = definitions.Topic

-- The best fit comes first, and is shown whole.
local EXAMPLES: { [string]: { string } } = {
	plugin = { "format-on-edit", "wordcount" },
	ctx = { "glossary", "glossary-tool" },
	tools = { "wordcount", "glossary-tool" },
	prompt = { "npm-scripts" },
	events = { "protect-files", "format-on-edit", "check-before-stop" },
	agents = { "security-audit" },
	llm = { "gateway" },
	session = { "recent" },
	commands = { "todos", "recent" },
	ui = { "test-status", "branches", "vi", "snake", "page", "recent" },
	fs = { "todos", "wordcount" },
	exec = { "git-log", "check-before-stop", "format-on-edit" },
	store = { "glossary" },
	testing = { "wordcount.test", "protect-files.test", "branches.test" },
}

-- What people call a topic, where no type has that name.
local ALIASES: { [string]: string } = {
	rights = "plugin",
	config = "plugin",
	service = "ctx",
	services = "ctx",
	timer = "ctx",
	guard = "events",
	event = "events",
	hook = "events",
	mode = "agents",
	modes = "agents",
	subagent = "agents",
	tests = "testing",
	key = "ui",
	keys = "ui",
	picker = "ui",
	editor = "ui",
}

-- Filled at the first call, and then fixed for as long as the process runs.
local parsed = definitions.parse("")
local examples: { [string]: string } = {}

local function pluck(items: { any }, field: string): { string }
	local values: { string } = {}
	for index, item in items do
		values[index] = item[field]
	end
	return values
end

local function sorted_keys(map: { [string]: any }): { string }
	local keys: { string } = {}
	for key in map do
		table.insert(keys, key)
	end
	table.sort(keys)
	return keys
end

local function list(items: { string }): string
	return if #items == 0 then "none" else table.concat(items, ", ")
end

local function state(info: PluginInfo): string
	if info.waiting then
		return `pending on {list(info.waiting)}`
	elseif info.reload_error then
		return `{info.state}, but its last save failed: {info.reload_error}`
	end
	return if info.error then `{info.state}: {info.error}` else info.state
end

local function plugin_lines(ctx: Context): string
	local active: { string } = {}
	local lines: { string } = {}
	for _, info in ctx.plugins.list() do
		if state(info) == "active" then
			table.insert(active, info.id)
		else
			table.insert(lines, `Plugin {info.id} is {text.head(state(info), 300)}`)
		end
	end
	table.insert(lines, 1, `Active plugins: {list(active)}`)
	return table.concat(lines, "\n")
end

local function overview(ctx: Context): string
	local services: { string } = {}
	for index, service in ctx.plugins.services() do
		services[index] = if service.plugin then `{service.name} (from {service.plugin})` else service.name
	end
	local lines = {
		START_GUIDE,
		"# Now",
		plugin_lines(ctx),
		`Attached by this session: {list(pluck(ctx.plugins.attached(), "name"))}`,
		`Services: {list(services)}`,
		`Tools: {list(pluck(ctx.tools.list(), "name"))}`,
		`Events: {list(parsed.events)}`,
		"\n# Topics (any name on this page is one too)",
	}
	for _, topic in parsed.topics do
		table.insert(lines, `{topic.name}: {topic.title}`)
	end
	table.insert(lines, "luau: How Luau differs from Lua 5.4")
	table.insert(lines, `Libraries: {list(sorted_keys(parsed.libraries))}`)
	table.insert(lines, "\n# Examples (NAME.test is the test of each)")
	for _, name in sorted_keys(examples) do
		if not string.match(name, "%.test$") then
			table.insert(lines, `{name}: {string.match(examples[name], "%-%- ([^\r\n]*)") or ""}`)
		end
	end
	return table.concat(lines, "\n")
end

local function about_example(name: string): string?
	local source = examples[name]
	return source and `# Example {name}\n{text.trim(source)}`
end

local function about_topic(topic: Topic): string
	local parts = { `# {topic.name}: {topic.title}\n{text.trim(topic.body)}` }
	local elsewhere: { string } = {}
	for index, used in definitions.mentioned(parsed, topic.body) do
		elsewhere[index] = `{used.name} ({used.topic.name})`
	end
	if #elsewhere > 0 then
		table.insert(parts, `Types from other topics: {list(elsewhere)}`)
	end
	local fitting = table.clone(EXAMPLES[topic.name] or {})
	parts[#parts + 1] = about_example(table.remove(fitting, 1) or "")
	if #fitting > 0 then
		table.insert(parts, `More examples: {list(fitting)}`)
	end
	return table.concat(parts, "\n\n")
end

--- By its own name, or by that of a type, an event or a method in it.
local function find_topic(word: string): Topic?
	local name = string.match(word, "^ctx%.(%w+)") or string.match(word, "^(%w+)%.%w") or word
	name = if table.find(parsed.events, word) then "events" else ALIASES[name] or name
	local by_type: Topic? = nil
	for _, defined in parsed.types do
		if defined.topic.name == name then
			return defined.topic
		elseif string.lower(defined.name) == name then
			by_type = defined.topic
		end
	end
	return by_type or if string.match(word, "^ctx%.") then find_topic("ctx") else nil
end

local function about_library(word: string): string?
	local name = string.match(string.gsub(word, "^@wrench/", ""), "^[^.]*") or ""
	for _, defined in parsed.types do
		if defined.name == parsed.libraries[name] then
			local bodies = pluck(definitions.mentioned(parsed, defined.body), "body")
			table.insert(bodies, defined.body)
			return `# local {name} = require("@wrench/{name}")\n{table.concat(bodies, "\n\n")}`
		end
	end
	return nil
end

local function about_tool(ctx: Context, name: string): string?
	for _, tool in ctx.tools.list() do
		if tool.name == name then
			local more = if name == "run_lua" then `\n\n{RUN_GUIDE}` else ""
			return `# Tool {name}, from {tool.plugin}{if tool.read_only then ", read-only" else ""}\n`
				.. `{tool.description}\nParameters: {json.encode(tool.parameters)}{more}`
		end
	end
	return nil
end

local function about_plugin(ctx: Context, name: string): string?
	for _, info in ctx.plugins.list() do
		if info.id == name or table.find(info.effects, `service:{name}`) then
			local lines = { `# Plugin {info.id}: {state(info)}` }
			lines[2] = info.description
			table.insert(lines, `From: {info.layer}, {info.path}\nInjects: {list(info.inject)}`)
			table.insert(lines, `Rights: {json.encode(info.permissions)}\nHas made: {list(info.effects)}`)
			for _, attachment in ctx.plugins.attached() do
				if attachment.name == info.id then
					table.insert(lines, `Source:\n{attachment.source}`)
					lines[#lines + 1] = attachment.test and `Test:\n{attachment.test}`
				end
			end
			return table.concat(lines, "\n")
		end
	end
	return nil
end

local function unknown(ctx: Context, name: string): string
	local topics = pluck(parsed.topics, "name")
	table.insert(topics, "luau")
	local known = table.clone(topics)
	local live = { pluck(ctx.plugins.list(), "id"), pluck(ctx.tools.list(), "name") }
	for _, group in { sorted_keys(parsed.libraries), sorted_keys(examples), parsed.events, live[1], live[2] } do
		table.move(group, 1, #group, #known + 1, known)
	end
	local shown = text.head(name, 100)
	local nearest = text.nearest(shown, known)
	return `not_found: there is no topic "{shown}"{if nearest then `; did you mean "{nearest}"?` else "."} `
		.. `The topics are {list(topics)}. With none, you get every other name.`
end

local inspect = {}

function inspect.describe(ctx: Context, asked: string?): (string, any)
	if #parsed.topics == 0 then
		local reference = ctx.plugins.reference()
		parsed = definitions.parse(reference.definitions)
		examples = reference.examples
	end
	local name = text.trim(asked or "")
	if name == "" then
		return overview(ctx), { summary = "overview" }
	end

	-- One name may be several things, such as an example and the tool that was attached from it.
	local word = text.lower(name)
	local topic = find_topic(word)
	local parts: { string } = {}
	parts[#parts + 1] = if word == "luau" or word == "lua" then LUAU_GUIDE else nil
	parts[#parts + 1] = topic and about_topic(topic)
	parts[#parts + 1] = if topic and topic.name == "ui" then UI_GUIDE else nil
	parts[#parts + 1] = about_library(word)
	parts[#parts + 1] = about_tool(ctx, name)
	parts[#parts + 1] = about_plugin(ctx, name)
	parts[#parts + 1] = about_example(word)
	if #parts == 0 then
		return unknown(ctx, name), { error = true }
	end
	return table.concat(parts, "\n\n"), { summary = name }
end

return inspect
