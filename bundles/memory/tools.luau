--!strict
-- The six tools. Their names and arguments are those of dsh-memory-system.

local STRING, BOOLEAN = { type = "string" }, { type = "boolean" }

local function integer(minimum: number, maximum: number): Schema
	return { type = "integer", minimum = minimum, maximum = maximum }
end

local function object(properties: { [string]: any }, required: { string }?): Schema
	return { type = "object", properties = properties, required = required, additionalProperties = false }
end

return function(ctx: Context, config: any)
	local function reader(name: string, module: string, description: string, parameters: Schema)
		ctx.tools.register({
			name = name,
			description = description,
			parameters = parameters,
			read_only = true,
			run = function(args: any, call: Call)
				return (require(module) :: any)(ctx, config, args, call.agent)
			end,
		})
	end

	reader(
		"memory_bootstrap",
		"./hot",
		"The [vault-bootstrap] package afresh: profile, core rules, project note, recent events.",
		object({ cwd = STRING, maxBytes = integer(2000, 14000) })
	)
	reader(
		"memory_recall",
		"./recall/recall",
		"Search long-term memory. Runs if the query refers to the past, or with force.",
		object({ query = STRING, force = BOOLEAN, top = integer(1, 20), cwd = STRING, json = BOOLEAN }, { "query" })
	)
	reader(
		"memory_gate",
		"./review/gate",
		"Check the memory vault's health. closing: at the end of work; expectWrite: today must have a distilled entry.",
		object({ closing = BOOLEAN, expectWrite = BOOLEAN })
	)
	reader(
		"memory_govern",
		"./review/govern",
		"List duplicate, conflicting, old and oversized memories, and rules to promote or retire.",
		object({ json = BOOLEAN, maxItems = integer(1, 1000) })
	)
	reader(
		"memory_trajectory_review",
		"./review/trajectory",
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
			return require("./write/write").run(ctx, config, args, call.agent)
		end,
	})
end
