--!strict
-- /permissions test: what the rules say of a call, which is not made.

local json = require("@wrench/json")
local markdown = require("../lib/markdown")
local parts = require("./parts")
local rule_store = require("./rule_store")
local rules = require("./rules")
local words = require("../lib/words")

local SUBJECT_ARGUMENTS = { "command", "path", "url" }

--- Quotes around the whole text are dropped, as a shell would.
local function unquoted(given: string): string
	return string.match(given, '^"([^"]*)"$') or string.match(given, "^'([^']*)'$") or given
end

local function arguments(tool: ToolInfo, given: string): { [string]: any }
	local is_json, decoded = pcall(json.decode, given, nil)
	if is_json and type(decoded) == "table" then
		return decoded
	elseif given == "" then
		return {}
	end
	local properties = tool.parameters.properties or {}
	for _, name in SUBJECT_ARGUMENTS do
		if properties[name] then
			return { [name] = unquoted(given) }
		end
	end
	return { text = unquoted(given) }
end

local function cited(store: rule_store.RuleStore, kind: string, rule: rules.Rule): string
	return `{kind} {markdown.code(rule.source)}, from {store.origin(kind, rule.source)}`
end

local function dry_run(ctx: Context, store: rule_store.RuleStore, agent: Agent, line: string): string
	local name, given = words.split(line)
	local tool: ToolInfo = words.pick(agent.ctx.tools.list(), "name", name, "tool", "/tools lists them")
	local found = parts.of_call(ctx, name, arguments(tool, given), tool.read_only)
	local all = store.rules()

	local objection, rule = rules.objection(ctx, all, name, found)
	if objection and rule then
		local verdict = if objection.kind == "deny" then "**Denied**" else "**You would be asked**"
		local kind = if table.find(all.deny, rule) then "deny" else "ask"
		return `{verdict}: {markdown.code(objection.reason or "")}.\n\n- {cited(store, kind, rule)}`
	elseif not rules.allow_all(ctx, all, name, found) then
		return `**No rule decides.** The permission mode, {agent.permissions}, and any other guards do.`
	end

	local lines = { `**Allowed**, within the limits of the permission mode, {agent.permissions}.\n` }
	for _, part in found do
		local entry = `- {cited(store, "allow", rules.allowing(ctx, all, name, part) :: rules.Rule)}`
		if not table.find(lines, entry) then
			table.insert(lines, entry)
		end
	end
	return table.concat(lines, "\n")
end

return dry_run
