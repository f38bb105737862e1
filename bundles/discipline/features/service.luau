--!strict

local change = require("./change")
local evidence = require("./evidence")
local fold = require("./fold")
local json = require("@wrench/json")
local storage = require("./storage")
local time = require("@wrench/time")

local function record(ctx: Context, kind: string, data: any)
	local agent = ctx.agents.current()
	if agent then
		ctx.session.append(agent, kind, data)
	end
end

local function current(ctx: Context): any
	storage.expect_root(ctx.fs, ctx.paths.workspace)
	return storage.open(ctx.fs, ctx.paths.workspace)
end

local function admit(ctx: Context, state: any, step: any): any
	local event = fold.event(step.operation, step.feature, time.now())
	local previous = state.features[step.feature.id]
	local flaw = fold.apply(state, event)
	if flaw then
		error(`invalid: {flaw}`, 0)
	end
	local objection = ctx.serial("features/check", { event = event, previous = previous })
	if objection then
		error(`denied: {objection}`, 0)
	end
	return event
end

--- `plan` sees the state as it is under the lock, and returns the steps to take.
local function commit(ctx: Context, id: string, plan: (state: any) -> { any }): any
	storage.expect_root(ctx.fs, ctx.paths.workspace)
	return storage.locked(ctx, function(book: any)
		storage.expect_sound(book.state)
		local events = {}
		for index, step in plan(book.state) do
			events[index] = admit(ctx, book.state, step)
		end
		local result: any = { feature = book.state.features[id], operations = json.array() }
		if #events == 0 then
			return result
		end

		local stored, kept = storage.append(ctx, book, events)
		for _, event in stored do
			record(ctx, event.kind, event)
			ctx.emit("features/change", event)
		end
		for index, event in events do
			result.operations[index] = event.operation
		end
		result.imported = book.import and { from = book.import.name, kept = kept }
		return result
	end)
end

local function update(ctx: Context, request: any): any
	return commit(ctx, type(request) == "table" and request.id, function(state: any)
		return change.plan(state, request)
	end)
end

local function verify(ctx: Context, id: string, seconds: number): any
	local before = current(ctx).state
	storage.expect_sound(before)
	local command = change.verifiable(before, id).verification
	local agent = ctx.agents.current()
	if agent and agent.permissions == "read-only" then
		error("denied: a verification cannot be recorded while the permission mode is read-only", 0)
	end

	-- A command may take minutes, so it runs without the lock, and the feature is looked at again afterwards.
	local run = evidence.run(ctx, command, seconds)
	if not run.passed then
		local account = evidence.describe(run, before.commands[id])
		record(ctx, "feature/failure", { id = id, evidence = account })
		return { feature = before.features[id], run = run, evidence = account }
	end
	local result = commit(ctx, id, function(state: any)
		local feature: { [string]: any } = table.clone(change.verifiable(state, id) :: { [string]: any })
		if feature.verification ~= command then
			error(`conflict: the command of {id} was changed while it ran; verify again`, 0)
		end
		feature.status, feature.evidence = "passing", evidence.describe(run, state.commands[id])
		return { { operation = "verify", feature = feature } }
	end)
	return { feature = result.feature, run = run, evidence = result.feature.evidence, imported = result.imported }
end

local function list(ctx: Context): any
	local book = current(ctx)
	return {
		features = fold.list(book.state),
		in_progress = book.state.active,
		corrupt = book.state.corrupt,
		hand_kept = book.import and book.import.name,
	}
end

local function repair(ctx: Context): any
	if not current(ctx).log then
		return { dropped = {} }
	end
	return storage.locked(ctx, function(book: any)
		local outcome = storage.repair(ctx, book)
		if outcome.kept then
			record(ctx, "feature/repair", outcome)
		end
		return outcome
	end)
end

local plugin: Plugin = {
	name = "features",
	description = "The features service: a state machine over the repository's event log.",
	inject = { "fs", "tools", "exec", "session", "agents" },
	permissions = { read = "session", write = "session", exec = { "git" }, tools = { "bash" } },
	config = {
		type = "object",
		properties = {
			timeout = {
				type = "number",
				description = "Milliseconds that a verification command may take.",
				default = 600000,
				minimum = 1000,
				maximum = 3600000,
			},
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: any)
		ctx.provide("features", {
			list = function()
				return list(ctx)
			end,
			get = function(id: string)
				local state = current(ctx).state
				if not state.features[id or ""] then
					storage.expect_sound(state)
				end
				return change.find(state, id), state.corrupt
			end,
			update = function(request: any)
				return update(ctx, request)
			end,
			verify = function(id: string)
				return verify(ctx, id, config.timeout / 1000)
			end,
			repair = function()
				return repair(ctx)
			end,
		})
	end,
}

return plugin
