--!strict
-- The six tools. Their names and arguments are those of dsh-memory-system.

local gate = require("./review/gate")
local govern = require("./review/govern")
local hot_package = require("./hot_package")
local recall = require("./recall/recall")
local trajectory = require("./review/trajectory")
local vault = require("./vault/vault")
local write = require("./write/write")

type Reader = (ctx: Context, config: vault.Config, args: any, agent: Agent) -> ...any

local STRING = { type = "string" }
local BOOLEAN = { type = "boolean" }

local function integer(minimum: number, maximum: number): Schema
	return { type = "integer", minimum = minimum, maximum = maximum }
end

local function object(properties: { [string]: any }, required: { string }?): Schema
	return { type = "object", properties = properties, required = required, additionalProperties = false }
end

local tools = {}

function tools.register(ctx: Context, config: vault.Config)
	local function register_read_only(name: string, run: Reader, description: string, parameters: Schema)
		ctx.tools.register({
			name = name,
			description = description,
			parameters = parameters,
			read_only = true,
			run = function(args: any, call: Call)
				return run(ctx, config, args, call.agent)
			end,
		})
	end

	register_read_only(
		"memory_bootstrap",
		hot_package.build,
		"The [vault-bootstrap] package afresh: profile, core rules, project note, recent events.",
		object({ cwd = STRING, maxBytes = integer(2000, 14000) })
	)
	register_read_only(
		"memory_recall",
		recall.run,
		"Search long-term memory. Runs if the query refers to the past, or with force.",
		object({ query = STRING, force = BOOLEAN, top = integer(1, 20), cwd = STRING, json = BOOLEAN }, { "query" })
	)
	register_read_only(
		"memory_gate",
		gate.run,
		"Check the memory vault's health. closing: at the end of work; expectWrite: today must have a distilled entry.",
		object({ closing = BOOLEAN, expectWrite = BOOLEAN })
	)
	register_read_only(
		"memory_govern",
		govern.run,
		"List duplicate, conflicting, old and oversized memories, and rules to promote or retire.",
		object({ json = BOOLEAN, maxItems = integer(1, 1000) })
	)
	register_read_only(
		"memory_trajectory_review",
		trajectory.run,
		"List the user's corrections and the tool errors in recent sessions.",
		object({
			days = integer(1, 3650),
			maxSessions = integer(1, 1000),
			maxItems = integer(1, 1000),
			minToolErrors = integer(1, 1000000),
			cwd = STRING,
			allWorkspaces = BOOLEAN,
			json = BOOLEAN,
		})
	)

	ctx.tools.register({
		name = "memory_write",
		description = "Write to long-term memory. A dry run unless apply, which asks the user. "
			.. "raw: append an entry (title, body, source); a correction or tombstone names the id that it supersedes. "
			.. "replace: a whole file (target in the vault, newText, expectedSha256 from the dry run). "
			.. "cite: count a use of a rule. recover: repair interrupted writes.",
		parameters = object({
			op = { type = "string", enum = { "raw", "replace", "cite", "recover" } },
			apply = BOOLEAN,
			title = STRING,
			body = STRING,
			source = STRING,
			kind = { type = "string", enum = { "fact", "correction", "tombstone" } },
			date = STRING,
			supersedes = STRING,
			target = STRING,
			newText = STRING,
			expectedSha256 = STRING,
			rule = STRING,
		}, { "op" }),
		read_only = function(args: any): boolean
			return not args.apply
		end,
		run = function(args: any, call: Call)
			return write.run(ctx, config, args, call.agent)
		end,
	})
end

return tools
