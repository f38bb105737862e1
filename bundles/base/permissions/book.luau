--!strict
-- The rules in force, from config and from /permissions, and the answers that the user asked to have remembered.

type Lists = { [string]: { string } }

local KINDS = { "deny", "ask", "allow" }

--- Answers given to a subagent hold for its whole session.
local function session_of(agent: Agent?): string
	local root = agent
	while root and root.parent do
		root = root.parent
	end
	return if root then root.id else ""
end

--- A tool's name alone would stand for every command or file, so what the call acts on is part of the subject.
local function subject_of(ctx: Context, approval: Approval): string
	local subject = `{approval.kind} {approval.subject}`
	local args = if approval.kind == "tool" then approval.args or {} else {}
	for _, name in { "command", "path", "url" } do
		local value = args[name]
		if type(value) == "string" and value ~= "" then
			subject ..= `\n{name}: {if name == "path" then ctx.fs.resolve(value) else value}`
		end
	end
	return subject
end

local function session_key(id: string): string
	return `session:{id}`
end

local function open(ctx: Context, config: Lists)
	local book = { KINDS = KINDS }
	local rules_key, answers_key = `rules:{ctx.paths.workspace}`, `answers:{ctx.paths.workspace}`
	local session_answers: { [string]: { string } } = {}
	local parsed: { [string]: { any } }? = nil

	local function parse(sources: { Lists }): { [string]: { any } }
		local all: { [string]: { any } } = {}
		for _, kind in KINDS do
			all[kind] = {}
			for _, lists in sources do
				for _, source in lists[kind] or {} do
					table.insert(all[kind], (require("./rules").parse(source)))
				end
			end
		end
		return all
	end

	-- A malformed rule fails the row now, not the first call.
	parse({ config })

	-- The store has a copy of an open session's answers, only so that they outlast a reload.
	for _, agent in ctx.agents.list() do
		session_answers[agent.id] = ctx.store.get(session_key(agent.id))
	end

	local function drop_session(id: string)
		session_answers[id] = nil
		if ctx.store.get(session_key(id)) then
			ctx.store.set(session_key(id), nil)
		end
	end

	--- A copy that a crash left behind must not come back with a later reload.
	function book.begin_session(event: { agent: Agent, resumed: boolean })
		if event.resumed and not session_answers[event.agent.id] then
			drop_session(event.agent.id)
		end
	end

	function book.end_session(event: { agent: Agent })
		if session_answers[event.agent.id] then
			drop_session(event.agent.id)
		end
	end

	function book.configured(): Lists
		return config
	end

	function book.saved(): Lists
		return ctx.store.get(rules_key) or {}
	end

	--- The store is read at the first call, not at start-up.
	function book.rules(): { [string]: { any } }
		local all = parsed or parse({ config, book.saved() })
		parsed = all
		return all
	end

	--- Moves a saved rule to the list `kind`, or with nil out of every list. Returns whether it was in one.
	function book.file(source: string, kind: string?): boolean
		local saved, found = book.saved(), false
		for _, list in saved do
			local index = table.find(list, source)
			if index then
				table.remove(list, index)
				found = true
			end
		end
		if kind then
			saved[kind] = saved[kind] or {}
			table.insert(saved[kind], source)
		end
		ctx.store.set(rules_key, saved)
		parsed = nil
		return found
	end

	--- Those for this session, and those for always.
	function book.answers(agent: Agent?): ({ string }, { string })
		return session_answers[session_of(agent)] or {}, ctx.store.get(answers_key) or {}
	end

	function book.remembers(approval: Approval): boolean
		local subject = subject_of(ctx, approval)
		local session, always = book.answers(approval.agent)
		return table.find(session, subject) ~= nil or table.find(always, subject) ~= nil
	end

	function book.remember(approval: Approval)
		local subject = subject_of(ctx, approval)
		local session, always = book.answers(approval.agent)
		if approval.answer == "always" and not table.find(always, subject) then
			table.insert(always, subject)
			ctx.store.set(answers_key, always)
		elseif approval.answer == "session" and not table.find(session, subject) then
			table.insert(session, subject)
			local id = session_of(approval.agent)
			session_answers[id] = session
			if approval.agent then
				ctx.store.set(session_key(id), session)
			end
		end
	end

	function book.forget()
		for id in session_answers do
			drop_session(id)
		end
		ctx.store.set(answers_key, nil)
	end

	return book
end

return open
