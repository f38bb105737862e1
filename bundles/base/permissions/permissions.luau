--!strict
-- Deny and ask rules act as a guard. Allow rules and remembered answers act where the user would be asked.

local command = require("./command")
local cycle = require("./cycle")
local lint = require("./lint")
local parts = require("./parts")
local prefix_of = require("./prefixes")
local rule_store = require("./rule_store")
local rules = require("./rules")

local RULE_LIST = { type = "array", items = { type = "string" } }
--- A later layer may withdraw an allow, but never a deny or an ask.
local GROWING_RULE_LIST = { type = "array", items = { type = "string" }, accumulate = true }

--- After the listeners that add tools to a session.
local LINT_ORDER = 1000000

type Search = { paths: { string }, searched: string?, withheld: { [string]: boolean } }

local function can_object(all: rules.Rules): boolean
	return #all.deny > 0 or #all.ask > 0
end

local function guard(ctx: Context, all: rules.Rules, event: ToolEvent): Decision?
	if not can_object(all) then
		return nil
	end
	local found = parts.of_call(ctx, event.name, event.args, event.tool.read_only)
	local declared = parts.of_touches(ctx, event.name, event.args, event.tool.read_only, event.tool.touches)
	return (rules.objection(ctx, all, event.name, parts.join(found, declared)))
end

--- Denies and asks for fetch(...) bind a command's connections. Allows do not: a command can send a host far more.
local function answer_connect(ctx: Context, store: rule_store.RuleStore, approval: Approval): Decision?
	local all = store.rules()
	local host = parts.of_address(approval.subject)
	if not string.find(host.text, ":%d+$") then
		table.insert(host.forms, `{host.text}:80`)
		table.insert(host.forms, `{host.text}:443`)
	end
	local objection = rules.objection(ctx, { deny = all.deny, ask = all.ask, allow = {} }, "", { host })
	local is_denied = objection ~= nil and objection.kind == "deny"
	if not is_denied and store.remembers(approval, {}) then
		return { kind = "allow" }
	end
	return objection
end

--- Whether the rules allow every part, with each of `prefixes` as one more allow.
local function is_allowed(
	ctx: Context,
	all: rules.Rules,
	prefixes: { string },
	tool: string,
	asked: { parts.Part }
): boolean
	local wider: rules.Rules = { deny = all.deny, ask = all.ask, allow = table.clone(all.allow) }
	for _, prefix in prefixes do
		table.insert(wider.allow, rules.parse(`bash({prefix})`))
	end
	return not rules.objection(ctx, wider, tool, asked) and rules.allow_all(ctx, wider, tool, asked)
end

--- A prefix is on offer only if it would have spared the user this very question.
local function offer(ctx: Context, store: rule_store.RuleStore, approval: Approval): string?
	local asked = parts.join(parts.of_approval(ctx, approval), parts.declared(ctx, approval))
	local all = store.rules()
	local tool = approval.tool or ""
	local prefixes = store.prefixes(approval)
	for _, part in asked do
		if not is_allowed(ctx, all, prefixes, tool, { part }) then
			local prefix = if part.kind == "bash" then prefix_of(part.text) else nil
			if not prefix then
				return nil
			end
			table.insert(prefixes, prefix)
			return if is_allowed(ctx, all, prefixes, tool, asked) then prefix else nil
		end
	end
	return nil
end

local function answer(ctx: Context, store: rule_store.RuleStore, approval: Approval): Decision?
	if approval.kind == "connect" then
		return answer_connect(ctx, store, approval)
	end
	local all = store.rules()
	local tool = approval.tool or ""
	local declared = parts.declared(ctx, approval)
	local asked = parts.join(parts.of_approval(ctx, approval), declared)
	local objection = rules.objection(ctx, all, tool, asked)
	if objection and objection.kind == "deny" then
		return objection
	end
	-- What was allowed in another mode must not change anything in this one.
	local changes = approval.kind == "command" or approval.kind == "write"
	if changes and approval.agent and approval.agent.permissions == "read-only" then
		return nil
	end
	local allowed = store.remembers(approval, declared) or is_allowed(ctx, all, store.prefixes(approval), tool, asked)
	return if allowed then { kind = "allow" } else nil
end

--- Keeps a search of a folder out of the files that could not be read unasked.
local function withhold(ctx: Context, all: rules.Rules, search: Search): { withheld: { [string]: boolean } }?
	if not can_object(all) then
		return nil
	end
	-- The gate has passed what was searched, and so whatever rule speaks of that too.
	local passed = rules.objection(ctx, all, "grep", { parts.of_path(ctx, "read", search.searched or ".") })
	local withheld = table.clone(search.withheld)
	for _, file in search.paths do
		local objection = rules.objection(ctx, all, "grep", { parts.of_path(ctx, "read", file) })
		if objection and (objection.kind == "deny" or not passed) then
			withheld[file] = true
		end
	end
	return { withheld = withheld }
end

local plugin: Plugin = {
	name = "permissions",
	description = "Allow, ask and deny rules, remembered answers, /permissions and Shift+Tab.",
	inject = { "agents", "app", "commands", "fs", "plugins", "store", "tools", "ui" },
	permissions = { guard = true, approve = true, steer = true, input = true, read = "session" },
	config = {
		type = "object",
		properties = { allow = RULE_LIST, ask = GROWING_RULE_LIST, deny = GROWING_RULE_LIST },
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: any)
		local store = rule_store.open(ctx, config)

		ctx.on("tools/pre-execute", function(event: ToolEvent)
			return guard(ctx, store.rules(), event)
		end)
		ctx.on("approval/request", function(approval: Approval)
			return answer(ctx, store, approval)
		end)
		ctx.on("approval/prefix", function(approval: Approval)
			return offer(ctx, store, approval)
		end)
		ctx.on("approval/answer", function(approval: Approval)
			store.remember(approval, parts.declared(ctx, approval))
		end)
		ctx.on("tool-grep/files", function(search: Search)
			return withhold(ctx, store.rules(), search)
		end)
		ctx.on("session/start", function(event: SessionStart)
			lint.warn(ctx, store.rules(), event.agent)
		end, { order = LINT_ORDER })
		command.register(ctx, store)
		cycle.register(ctx)
	end,
}

return plugin
