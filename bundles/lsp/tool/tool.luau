--!strict
-- The lsp tool. The listener of `tools/before-run` has started its server, which a read-only call could not.

local client = require("../protocol/client")
local feedback = require("../feedback")
local locations = require("./locations")
local path = require("@wrench/path")
local pool = require("../pool")
local rename = require("./rename")
local server = require("../server")
local source = require("../protocol/source")
local specs = require("../specs")
local symbols = require("./symbols")
local uri = require("../protocol/uri")
local usages = require("../usages")

local READY_TIMEOUT = 90000
local MAX_OUTLINE = 500
local MAX_CANDIDATES = 20

local PROVIDERS: { [string]: string } = {
	outline = "documentSymbolProvider",
	definition = "definitionProvider",
	references = "referencesProvider",
	rename = "renameProvider",
}

type Installed = { [string]: specs.Spec }
type Args = { action: string, path: string?, line: number?, symbol: string?, new_name: string? }

local tool = {}

--- Models often send "" or 0 for an argument that they mean to leave out.
local function given<T>(argument: T?): T?
	return if argument == "" :: any or argument == 0 :: any then nil else argument
end

local function extensions_of(installed: Installed): { string }
	local extensions: { string } = {}
	for extension in installed do
		table.insert(extensions, extension)
	end
	table.sort(extensions)
	return extensions
end

--- The files that seem to declare a symbol. Of several, only those that also declare its class or type, if any do.
local function declaring_files(ctx: Context, agent: Agent, extensions: { string }, symbol: string): { string }
	local name, parent = symbols.split(symbol)
	local files = usages.declaring(ctx, name, agent.cwd, extensions)
	local with_parent: { string } = {}
	if parent and #files > 1 then
		for _, file in usages.declaring(ctx, parent, agent.cwd, extensions) do
			if table.find(files, file) then
				table.insert(with_parent, file)
			end
		end
	end
	return if #with_parent > 0 then with_parent else files
end

--- The file that a call is about. With no `path`, that is the one which declares the symbol, or else one that has it.
function tool.starting_file(ctx: Context, installed: Installed, agent: Agent, args: Args): string
	local name = given(args.path)
	local symbol = given(args.symbol)
	if name then
		return name
	elseif not symbol or args.action == "outline" then
		error(`invalid: {args.action} needs \`path\``, 0)
	end
	local extensions = extensions_of(installed)
	local files = declaring_files(ctx, agent, extensions, symbol)
	local is_declared = #files > 0
	if not is_declared then
		files = usages.mentioning(ctx, { (symbols.split(symbol)) }, agent.cwd, extensions)
	end
	if #files == 0 then
		error(`not_found: no source file has \`{symbol}\`; try grep`, 0)
	elseif #files > 1 and (is_declared or args.action == "rename") then
		local names: { string } = {}
		for index = 1, math.min(#files, MAX_CANDIDATES) do
			names[index] = feedback.short_path(agent, files[index])
		end
		error(`invalid: several files may declare \`{symbol}\`; give \`path\`: {table.concat(names, ", ")}`, 0)
	end
	return files[1]
end

local function not_running(running: server.Server): string
	return `gone: {running.spec.program} is not running: {running.failure}. Use grep and edit`
end

--- Runs `task` unless the server stops first.
local function while_running(call: Call, running: server.Server, task: () -> any): any
	local outcome: { ok: boolean, value: any }? = nil
	call.ctx.spawn(function()
		local ok, value = pcall(task)
		outcome = { ok = ok, value = value }
		running.changed.notify()
	end)
	running.changed.wait(function()
		return outcome ~= nil or running.failure ~= nil
	end)
	if not outcome then
		error(not_running(running), 0)
	elseif not outcome.ok then
		error(outcome.value, 0)
	end
	return outcome.value
end

--- Waits until the server knows the files as they are on the disk.
local function up_to_date(call: Call, running: server.Server): client.Client
	local round = server.sync(running)
	call.progress(`waiting for {running.spec.program}`)
	local is_ready = running.changed.wait(function()
		return running.sent >= round or running.failure ~= nil
	end, READY_TIMEOUT)
	if running.failure then
		error(not_running(running), 0)
	elseif not is_ready then
		error(`timeout: {running.spec.program} is still loading the project; use grep for now`, 0)
	end
	local peer = running.peer :: client.Client
	local guarded = table.clone(peer)
	guarded.request = function(method: string, params: any): any
		return while_running(call, running, function()
			return peer.request(method, params)
		end)
	end
	return guarded
end

local function outline(peer: client.Client, file: string): (string, any)
	local entries = symbols.outline(peer, file)
	local rows: { string } = {}
	for index = 1, math.min(#entries, MAX_OUTLINE) do
		local entry = entries[index]
		local lines = if entry.last > entry.first then `{entry.first}-{entry.last}` else tostring(entry.first)
		table.insert(rows, `{string.rep("  ", entry.depth)}{lines} {entry.kind} {entry.name}`)
	end
	if #entries > MAX_OUTLINE then
		table.insert(rows, `[and {#entries - MAX_OUTLINE} more]`)
	end
	local listing = if #rows > 0 then table.concat(rows, "\n") else "The file declares nothing."
	return listing, { summary = feedback.count(#entries, "symbol") }
end

local function find_slot(ctx: Context, installed: Installed, agent: Agent, name: string): (pool.Slot, string)
	local spec = installed[path.extension(name) or ""]
	if not spec then
		local served = table.concat(extensions_of(installed), " .")
		error(`invalid: no language server is for {name}, only for .{served}; use grep and read`, 0)
	end
	local place = pool.place(ctx, installed, agent, name)
	if not place then
		local project = if spec.project then `, in a project with {table.concat(spec.project, " or ")}` else ""
		error(`invalid: {spec.program} serves only files under {agent.cwd}{project}; use grep and read`, 0)
	end
	local slot = pool.find(agent, place)
	if not slot then
		error(`denied: {spec.program} is not started, since commands cannot be confined here; use grep and read`, 0)
	end
	return slot, place.file
end

function tool.register(ctx: Context, installed: Installed, wait: number)
	local versions: any = nil
	ctx.inject({ "file_versions" }, function(child: Context)
		versions = child.file_versions
	end)

	local function run_rename(call: Call, slot: pool.Slot, peer: client.Client, params: any): (string, any)
		local renamed = rename.run(ctx, call.agent, {
			peer = peer,
			params = params,
			versions = versions,
			open = function(files: { string })
				for _, file in files do
					server.track(ctx, slot.server, file)
				end
				up_to_date(call, slot.server)
			end,
		})
		local summary = `{feedback.count(renamed.places, "place")} in {feedback.count(#renamed.files, "file")}`
		local result = `Renamed to {params.newName} at {summary}:\n{table.concat(renamed.lines, "\n")}`
		slot.server.needs_scan = true
		feedback.wait(slot, renamed.files, wait)
		local report = feedback.take(call.agent, slot, renamed.files)
		if report then
			return `{result}\n\n{report.text}`, { summary = `{summary}, {report.summary}` }
		end
		return result, { summary = summary }
	end

	local function run(args: Args, call: Call): (string, any)
		local symbol = given(args.symbol)
		if args.action ~= "outline" and not symbol then
			error(`invalid: {args.action} needs \`symbol\`, the name as it is written in the code`, 0)
		elseif args.action == "rename" and not given(args.new_name) then
			error("invalid: rename needs `new_name`", 0)
		end
		local name = tool.starting_file(ctx, installed, call.agent, args)
		local slot, file = find_slot(ctx, installed, call.agent, name)
		local text = source.read(ctx, file)
		if not text then
			error(`not_found: {name} is missing, unreadable, over 1 MB or not UTF-8; check the path with glob`, 0)
		end
		slot.server.needs_scan = true
		local peer = up_to_date(call, slot.server)
		if not peer.capabilities[PROVIDERS[args.action]] then
			error(`invalid: {slot.server.spec.program} does not offer {args.action}; use grep and edit`, 0)
		elseif not symbol or args.action == "outline" then
			return outline(peer, file)
		end

		local params: any = {
			textDocument = { uri = uri.from_path(file) },
			position = symbols.locate(peer, file, text, symbol, given(args.line)),
		}
		if args.action == "rename" then
			params.newName = args.new_name
			return run_rename(call, slot, peer, params)
		elseif args.action == "references" then
			params.context = { includeDeclaration = true }
		end
		local listing, count = locations.describe(ctx, call.agent, peer.request(`textDocument/{args.action}`, params))
		local where = `{feedback.short_path(call.agent, file)}:{params.position.line + 1}`
		local nothing = `The server knows no {args.action} of \`{symbol}\` at {where}; try grep.`
		return if count > 0 then listing else nothing, { summary = feedback.count(count, "place") }
	end

	ctx.tools.register({
		name = "lsp",
		description = "A file's outline, or a symbol's definition, references or rename. "
			.. "A language server answers, so it follows scopes and imports.",
		parameters = {
			type = "object",
			properties = {
				action = { type = "string", enum = { "outline", "definition", "references", "rename" } },
				path = {
					type = "string",
					description = "A file that declares or uses the symbol. Optional if the name is unique",
				},
				symbol = { type = "string", description = "Its name" },
				line = { type = "integer", minimum = 0, description = "A line that has it, if the name is ambiguous" },
				new_name = { type = "string" },
			},
			required = { "action" },
			additionalProperties = false,
		},
		deferred = true,
		read_only = function(args: any): boolean
			return args.action ~= "rename"
		end,
		touches = function(args: any): Touches?
			return { reads = { given(args.path) or "." } }
		end,
		meta = { kind = "search" },
		run = run,
	})
end

return tool
