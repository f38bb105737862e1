--!strict
-- The rules in force, from config and from /permissions, and the answers that the user asked to have remembered.

local json = require("@wrench/json")
local parts = require("./parts")
local rules = require("./rules")
local text = require("@wrench/text")

--- Rules as they are written, by kind.
export type Lists = { [string]: { string } }

export type RuleStore = {
	configured: Lists,
	saved: () -> Lists,
	rules: () -> rules.Rules,
	--- Where a rule was set: a layer of the config, or /permissions.
	origin: (kind: string, source: string) -> string,
	--- Moves a saved rule to the list `kind`, or with nil out of every list. Returns whether it was in one.
	move: (source: string, kind: string?) -> boolean,
	--- Those for this session, and those for always.
	answers: (agent: Agent?) -> ({ string }, { string }),
	remembers: (approval: Approval, declared: { parts.Part }) -> boolean,
	--- The patterns that the user has approved for this kind of approval.
	prefixes: (approval: Approval) -> { string },
	remember: (approval: Approval, declared: { parts.Part }) -> (),
	forget: () -> (),
}

local rule_store = {}

rule_store.KINDS = { "deny", "ask", "allow" }

--- A tool's name alone would stand for every command or file, so what the call acts on is part of the subject.
local function subject_of(ctx: Context, approval: Approval, declared: { parts.Part }): string
	local subject = `{approval.kind} {approval.subject}`
	local args = if approval.kind == "tool" then approval.args or {} else {}
	for _, name in { "command", "path", "url" } do
		local value = args[name]
		if type(value) == "string" and value ~= "" then
			subject ..= `\n{name}: {if name == "path" then ctx.fs.resolve(value) else value}`
		end
	end
	for _, part in declared do
		subject ..= `\n{part.kind}: {part.text}`
	end
	return subject
end

--- A prefix that answers a guard's question must not also let commands leave the sandbox.
local function prefix_label(approval: Approval): string
	return `any {approval.kind} `
end

local function parse_kind(sources: { Lists }, kind: string): { rules.Rule }
	local parsed: { rules.Rule } = {}
	for _, lists in sources do
		for _, source in lists[kind] or {} :: { string } do
			table.insert(parsed, rules.parse(source))
		end
	end
	return parsed
end

local function parse(sources: { Lists }): rules.Rules
	return { deny = parse_kind(sources, "deny"), ask = parse_kind(sources, "ask"), allow = parse_kind(sources, "allow") }
end

--- Returns whether the rule was in a list.
local function remove_from(lists: Lists, source: string): boolean
	local found = false
	for _, list in lists do
		local index = table.find(list, source)
		if index then
			table.remove(list, index)
			found = true
		end
	end
	return found
end

local function session_key(agent: Agent): string
	return `session:{agent.id}`
end

local function drop_stored_answers(ctx: Context, agent: Agent)
	if ctx.store.get(session_key(agent)) then
		ctx.store.set(session_key(agent), nil)
	end
end

--- A session's answers are in its root agent's `state`. The store has a copy, only so that they outlast a reload.
local function track_sessions(ctx: Context)
	for _, agent in ctx.agents.list() do
		agent.state.answers = ctx.store.get(session_key(agent))
	end
	ctx.on("session/start", function(event: SessionStart)
		-- A copy that a crash left behind must not come back with a later reload.
		if event.resumed and not event.agent.state.answers then
			drop_stored_answers(ctx, event.agent)
		end
	end)
	ctx.on("session/end", function(event: SessionEnd)
		drop_stored_answers(ctx, event.agent)
	end)
end

function rule_store.open(ctx: Context, config: Lists): RuleStore
	local project = ctx.paths.origin or ctx.paths.workspace
	local rules_key = `rules:{project}`
	local answers_key = `answers:{project}`
	local answers_without_agent: { string } = {}
	-- A malformed rule fails the row now, not the first call.
	local parsed = parse({ config })
	local parsed_from = json.encode({})
	track_sessions(ctx)

	local function saved(): Lists
		return ctx.store.get(rules_key) or {}
	end

	--- Looks at the store each time, since another process may have saved a rule.
	local function in_force(): rules.Rules
		local lists = saved()
		local encoded = json.encode(lists)
		if encoded ~= parsed_from then
			parsed = parse({ config, lists })
			parsed_from = encoded
		end
		return parsed
	end

	local function origin(kind: string, source: string): string
		if not table.find(config[kind] or {}, source) and table.find(saved()[kind] or {}, source) then
			return "/permissions"
		end
		local configs = ctx.plugins.configs()
		for index = #configs, 1, -1 do
			local given = configs[index]
			for _, entry in given.config[kind] or {} do
				if text.trim(entry) == text.trim(source) then
					return `config ({given.layer})`
				end
			end
		end
		return "config"
	end

	local function move(source: string, kind: string?): boolean
		local found = false
		ctx.store.update(rules_key, function(stored: Lists?): Lists
			local lists: Lists = stored or {}
			found = remove_from(lists, source)
			if kind then
				lists[kind] = lists[kind] or {}
				table.insert(lists[kind], source)
			end
			return lists
		end)
		return found
	end

	--- Answers given to a subagent hold for its whole session.
	local function answers(agent: Agent?): ({ string }, { string })
		local session: { string } = if agent then agent.root.state.answers or {} else answers_without_agent
		return session, ctx.store.get(answers_key) or {}
	end

	local function remembers(approval: Approval, declared: { parts.Part }): boolean
		local subject = subject_of(ctx, approval, declared)
		local session, always = answers(approval.agent)
		return table.find(session, subject) ~= nil or table.find(always, subject) ~= nil
	end

	local function prefixes(approval: Approval): { string }
		local label = prefix_label(approval)
		local found: { string } = {}
		for _, list in { answers(approval.agent) } do
			for _, entry in list do
				if string.sub(entry, 1, #label) == label then
					table.insert(found, string.sub(entry, #label + 1))
				end
			end
		end
		return found
	end

	local function remember(approval: Approval, declared: { parts.Part })
		local subject = if approval.prefix
			then prefix_label(approval) .. approval.prefix
			else subject_of(ctx, approval, declared)
		local agent = approval.agent
		local session = answers(agent)
		if approval.answer == "always" then
			ctx.store.update(answers_key, function(stored: { string }?): { string }
				local always: { string } = stored or {}
				if not table.find(always, subject) then
					table.insert(always, subject)
				end
				return always
			end)
		elseif approval.answer == "session" and not table.find(session, subject) then
			table.insert(session, subject)
			if agent then
				agent.root.state.answers = session
				ctx.store.set(session_key(agent.root), session)
			end
		end
	end

	local function forget()
		for _, agent in ctx.agents.list() do
			agent.state.answers = nil
			drop_stored_answers(ctx, agent)
		end
		answers_without_agent = {}
		ctx.store.set(answers_key, nil)
	end

	return {
		configured = config,
		saved = saved,
		rules = in_force,
		origin = origin,
		move = move,
		answers = answers,
		remembers = remembers,
		prefixes = prefixes,
		remember = remember,
		forget = forget,
	}
end

return rule_store
