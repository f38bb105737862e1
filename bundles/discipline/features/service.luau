--!strict

local change = require("./change")
local evidence = require("./evidence")
local json = require("@wrench/json")
local state_machine = require("./state_machine")
local storage = require("./storage")
local time = require("@wrench/time")

type Event = state_machine.Event
type Feature = state_machine.Feature
type State = state_machine.State

--- The hand-kept list that a change took over, and where its original is.
export type Imported = { from: string, kept: string? }

export type Updated = { feature: Feature, operations: { string }, imported: Imported? }
export type Verified = { feature: Feature, run: evidence.Run, evidence: string, imported: Imported? }
export type Listing = { features: { Feature }, in_progress: string?, corrupt: state_machine.Fault?, hand_kept: string? }

export type Service = {
	list: () -> Listing,
	get: (id: string) -> (Feature, state_machine.Fault?),
	update: (request: any) -> Updated,
	verify: (id: string) -> Verified,
	repair: () -> storage.Repair,
}

local function record(ctx: Context, kind: string, data: any)
	local agent = ctx.agents.current()
	if agent then
		ctx.session.append(agent, kind, data)
	end
end

local function current(ctx: Context): storage.FeatureLog
	storage.expect_root(ctx.fs, ctx.paths.workspace)
	return storage.open(ctx.fs, ctx.paths.workspace)
end

local function apply_step(ctx: Context, state: State, step: change.Step): Event
	local event = state_machine.event(step.operation, step.feature, time.now())
	local previous = state.features[step.feature.id]
	local problem = state_machine.apply(state, event)
	if problem then
		error(`invalid: {problem}`, 0)
	end
	local objection = ctx.serial("features/check", { event = event, previous = previous })
	if objection then
		error(`denied: {objection}`, 0)
	end
	return event
end

--- `plan` sees the state as it is under the lock, and returns the steps to take.
local function commit(ctx: Context, id: string, plan: (state: State) -> { change.Step }): Updated
	storage.expect_root(ctx.fs, ctx.paths.workspace)
	return storage.locked(ctx, function(feature_log: storage.FeatureLog): Updated
		storage.expect_intact(feature_log.state)
		local events: { Event } = {}
		for index, step in plan(feature_log.state) do
			events[index] = apply_step(ctx, feature_log.state, step)
		end
		local result: Updated = { feature = feature_log.state.features[id], operations = json.array() }
		if #events == 0 then
			return result
		end

		local stored, kept = storage.append(ctx, feature_log, events)
		for _, event in stored do
			record(ctx, event.kind, event)
			ctx.emit("features/change", event)
		end
		for index, event in events do
			result.operations[index] = event.operation
		end
		if feature_log.import then
			result.imported = { from = feature_log.import.name, kept = kept }
		end
		return result
	end)
end

local function update(ctx: Context, request: any): Updated
	return commit(ctx, type(request) == "table" and request.id, function(state: State)
		return change.plan(state, request)
	end)
end

local function verify(ctx: Context, id: string, seconds: number): Verified
	local before = current(ctx).state
	storage.expect_intact(before)
	local command = change.verifiable(before, id).verification
	local agent = ctx.agents.current()
	if agent and agent.permissions == "read-only" then
		error("denied: a verification cannot be recorded while the permission mode is read-only", 0)
	end

	-- A command may take minutes, so it runs without the lock, and the feature is looked at again afterwards.
	local run = evidence.run(ctx, command, seconds)
	if not run.passed then
		local report = evidence.describe(run, before.commands[id])
		record(ctx, "feature/failure", { id = id, evidence = report })
		return { feature = before.features[id], run = run, evidence = report }
	end
	local result = commit(ctx, id, function(state: State): { change.Step }
		local feature = table.clone(change.verifiable(state, id))
		if feature.verification ~= command then
			error(`conflict: the command of {id} was changed while it ran; verify again`, 0)
		end
		feature.status = "passing"
		feature.evidence = evidence.describe(run, state.commands[id])
		return { { operation = "verify", feature = feature } }
	end)
	return { feature = result.feature, run = run, evidence = result.feature.evidence, imported = result.imported }
end

local function list(ctx: Context): Listing
	local feature_log = current(ctx)
	return {
		features = state_machine.list(feature_log.state),
		in_progress = feature_log.state.active,
		corrupt = feature_log.state.corrupt,
		hand_kept = feature_log.import and feature_log.import.name,
	}
end

local function repair(ctx: Context): storage.Repair
	if not current(ctx).content then
		return { dropped = {} }
	end
	return storage.locked(ctx, function(feature_log: storage.FeatureLog): storage.Repair
		local outcome = storage.repair(ctx, feature_log)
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
	apply = function(ctx: Context, config: { timeout: number })
		ctx.provide("features", {
			list = function()
				return list(ctx)
			end,
			get = function(id: string)
				local state = current(ctx).state
				if not state.features[id or ""] then
					storage.expect_intact(state)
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
