--!strict
-- /permissions.

local cycle = require("./cycle")
local dry_run = require("./dry_run")
local lint = require("./lint")
local markdown = require("../lib/markdown")
local mode_picker = require("./mode_picker")
local picker = require("../lib/picker")
local rule_store = require("./rule_store")
local rules = require("./rules")
local words = require("../lib/words")

local MODES: { [string]: string } = {
	["read-only"] = "nothing can be changed",
	workspace = "files and commands change only the workspace; more is asked for",
	full = "there is no sandbox, and only rules and guards ask",
}

local WORDS = { "read-only", "workspace", "full", "list", "allow", "ask", "deny", "remove", "test", "forget" }
local USAGE = "/permissions read-only|workspace|full, /permissions allow|ask|deny|remove RULE, "
	.. "/permissions test TOOL ARGUMENT, or /permissions forget"

type RuleStore = rule_store.RuleStore

local command = {}

local function mode_of(agent: Agent): string
	return `Permissions are **{agent.permissions}**: {MODES[agent.permissions]}.`
end

local function rules_in_force(store: RuleStore, agent: Agent): { mode_picker.Rule }
	local found: { mode_picker.Rule } = {}
	local function add(kind: string, entries: { string }?, origin: string)
		for _, entry in entries or {} do
			table.insert(found, { kind = kind, source = entry, origin = origin })
		end
	end
	local saved = store.saved()
	for _, kind in rule_store.KINDS do
		for _, source in store.configured[kind] or {} :: { string } do
			add(kind, { source }, store.origin(kind, source))
		end
		add(kind, saved[kind], "/permissions")
	end
	local session, always = store.answers(agent)
	add("allow", always, "your answer, always")
	add("allow", session, "your answer, this session")
	return found
end

local function overview(store: RuleStore, agent: Agent): string
	local rows: { { string } } = {}
	for index, rule in rules_in_force(store, agent) do
		rows[index] = { rule.kind, markdown.code(rule.source), rule.origin }
	end
	local listing = if #rows == 0 then "There are no rules." else markdown.table({ "Kind", "Rule", "From" }, rows)
	return `{mode_of(agent)}\n\n{listing}\n\nChange them with {USAGE}.`
end

local function remove(store: RuleStore, source: string): string
	if store.move(source, nil) then
		return `Removed {markdown.code(source)}.`
	end
	for _, kind in rule_store.KINDS do
		if table.find(store.configured[kind] or {}, source) then
			error(`invalid: {source} is in the config of the row "permissions"; remove it there`, 0)
		end
	end
	error(`not_found: there is no rule {source}; /permissions list shows them`, 0)
end

local function switch(agent: Agent, mode: PermissionMode): string
	agent.set_permissions(mode)
	cycle.note_choice(agent)
	local held = if agent.permissions == mode then "" else " The agent's mode keeps them narrower than you asked."
	return mode_of(agent) .. held
end

local function run(ctx: Context, store: RuleStore, agent: Agent, line: string): string?
	local word, rest = words.split(line)
	if word == "" and picker.is_available(ctx) then
		local mode = mode_picker.choose(ctx, agent, rules_in_force(store, agent))
		return if mode then switch(agent, mode) else nil
	elseif word == "" or word == "list" and rest == "" then
		return overview(store, agent)
	elseif MODES[word] and rest == "" then
		return switch(agent, word :: PermissionMode)
	elseif word == "forget" and rest == "" then
		store.forget()
		return "Forgot your answers for this workspace."
	elseif word == "test" and rest ~= "" then
		return dry_run(ctx, store, agent, rest)
	elseif word == "remove" and rest ~= "" then
		return remove(store, rest)
	elseif table.find(rule_store.KINDS, word) and rest ~= "" then
		local rule = rules.parse(rest)
		store.move(rule.source, word)
		local problem = lint.problem(rule, agent)
		local warning = if problem then ` But {markdown.code(problem)}` else ""
		return `Saved for this workspace: {word} {markdown.code(rule.source)}.{warning}`
	end
	error(`invalid: use {USAGE}`, 0)
end

local function complete(ctx: Context, store: RuleStore, line: string): { string }
	local finished = words.finished(line)
	local candidates: { string } = {}
	if #finished == 0 then
		candidates = WORDS
	elseif #finished == 1 and finished[1] == "remove" then
		for _, list in store.saved() do
			table.move(list, 1, #list, #candidates + 1, candidates)
		end
	elseif #finished == 1 and (finished[1] == "test" or table.find(rule_store.KINDS, finished[1])) then
		candidates = words.pluck(ctx.tools.list({ parameters = false }), "name")
	end
	return candidates
end

function command.register(ctx: Context, store: RuleStore)
	ctx.commands.register({
		name = "permissions",
		description = "Show or change the permission mode and rules",
		usage = "[MODE | list | allow|ask|deny|remove RULE | test TOOL ARGUMENT | forget]",
		during_turn = { "list", "test" },
		run = function(line: string, agent: Agent): string?
			return run(ctx, store, agent, line)
		end,
		complete = function(line: string): { string }
			return complete(ctx, store, line)
		end,
	})
end

return command
