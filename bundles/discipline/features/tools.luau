--!strict

local evidence = require("./evidence")
local service = require("./service")

local TEXT = { type = "string" }

local function schema(properties: Schema, required: { string }?): Schema
	return { type = "object", properties = properties, required = required, additionalProperties = false }
end

local function import_note(imported: service.Imported?): string
	return if imported then `\nImported {imported.from} into the log. The original is kept as {imported.kept}.` else ""
end

local function get(features: service.Service, id: string?): (any, any)
	if id then
		local feature, corrupt = features.get(id)
		return { feature = feature, corrupt = corrupt }, { summary = if corrupt then "corrupt" else feature.status }
	end
	local listing = features.list()
	for _, feature in listing.features do
		feature.evidence = feature.evidence and evidence.without_output(feature.evidence)
	end
	return listing, { summary = if listing.corrupt then "corrupt" else `{#listing.features} listed` }
end

local function update(features: service.Service, args: any): (string, any)
	-- Some models fill in every argument, with "" for those that they do not mean to change.
	local request = {}
	for key, value in args do
		request[key] = if value == "" and key ~= "id" then nil else value
	end
	local result = features.update(request)
	local feature = result.feature
	local done = if #result.operations == 0 then "no change" else table.concat(result.operations, ", ")
	return `{feature.id} is {feature.status} ({done}).{import_note(result.imported)}`,
		{ summary = `{feature.id} is {feature.status}`, feature = feature }
end

local function verify(features: service.Service, id: string): (string, any)
	local result = features.verify(id)
	local run = result.run
	local data = { summary = run.status, error = not run.passed, code = run.code, feature = result.feature }
	if run.passed then
		return `{id} is passing.{import_note(result.imported)}\n{result.evidence}`, data
	end
	-- The whole output, since the cause of a failure is often far from its end.
	local report = evidence.without_output(result.evidence)
	return `{id} failed verification, and stays in_progress.\n{report}\noutput:\n{run.output}`, data
end

local plugin: Plugin = {
	name = "tool-features",
	description = "The get_feature, update_feature and verify_feature tools.",
	inject = { "tools", "features" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "get_feature",
			description = "Show one feature, or with no id all of them and which is in progress.",
			parameters = schema({ id = TEXT }),
			read_only = true,
			run = function(args: { id: string? })
				return get(ctx.features, if args.id == "" then nil else args.id)
			end,
		})
		ctx.tools.register({
			name = "update_feature",
			description = "Create a feature, change its fields or move it. Only one may be in_progress.",
			parameters = schema({
				id = { type = "string", description = "Such as csv-export; a new id creates" },
				name = TEXT,
				description = TEXT,
				verification = { type = "string", description = "A bash command that fails until the feature works" },
				dependencies = { type = "array", items = TEXT, description = "Ids that must pass first" },
				-- No enum, so that a request for passing is told where to go instead.
				status = { type = "string", description = "not_started, in_progress or blocked" },
				blocked_reason = { type = "string", description = "What would unblock it" },
			}, { "id" }),
			run = function(args: any)
				return update(ctx.features, args)
			end,
		})
		ctx.tools.register({
			name = "verify_feature",
			description = "Run the verification command of the feature in progress. Exit code 0 makes it passing.",
			parameters = schema({ id = TEXT }, { "id" }),
			run = function(args: any, call: Call)
				call.progress(`verifying {args.id}`)
				return verify(ctx.features, args.id)
			end,
		})
	end,
}

return plugin
