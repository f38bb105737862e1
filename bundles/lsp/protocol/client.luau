--!strict
-- Starts a language server, tells it what Wrench can do, and answers its requests.

local connection = require("./connection")
local json = require("@wrench/json")
local path = require("@wrench/path")
local specs = require("../specs")
local text = require("@wrench/text")
local uri = require("./uri")

local START_TIMEOUT = 120000
local REQUEST_TIMEOUT = 60000
local RETRY_DELAY = 200
local MAX_ATTEMPTS = 10
local MAX_STDERR = 8000
local CONTENT_MODIFIED = -32801
local SERVER_CANCELLED = -32802

local CAPABILITIES = {
	general = { positionEncodings = { "utf-16" } },
	window = { workDoneProgress = true },
	workspace = {
		configuration = true,
		workspaceFolders = true,
		workspaceEdit = { documentChanges = true },
		didChangeWatchedFiles = { dynamicRegistration = true },
		diagnostics = { refreshSupport = true },
		symbol = {},
	},
	textDocument = {
		synchronization = { didSave = true },
		publishDiagnostics = { versionSupport = true },
		diagnostic = { dynamicRegistration = true },
		documentSymbol = { hierarchicalDocumentSymbolSupport = true },
		definition = { linkSupport = true },
		references = {},
		rename = {},
	},
	-- rust-analyzer reports no progress between the phases of its start, but says here when they are over.
	experimental = { serverStatusNotification = true },
}

export type Listener = {
	published: (params: any) -> (),
	--- Diagnostics that were pulled may have changed.
	outdated: () -> (),
	--- `is_loading` may have changed.
	progressed: () -> (),
	lost: (why: string) -> (),
}

export type Client = {
	capabilities: any,
	--- The methods that the server has registered since its start.
	registered: { [string]: boolean },
	--- Until it has first come to rest, its answers may be incomplete.
	is_loading: () -> boolean,
	notify: (method: string, params: any) -> (),
	--- Returns the result, or raises.
	request: (method: string, params: any) -> any,
}

local client = {}

--- A section is a path with dots, such as "python.analysis".
local function section_of(settings: any, section: string?): any
	local value = settings
	for key in string.gmatch(section or "", "[^.]+") do
		value = if type(value) == "table" then value[key] else nil
	end
	return if value == nil then json.null else value
end

local function ignore(): any
	return nil
end

--- Returns once the server is initialised. It runs until `ctx` ends.
function client.start(ctx: Context, spec: specs.Spec, root: string, listener: Listener): Client
	local folders = { { uri = uri.from_path(root), name = path.basename(root) } }
	local registered: { [string]: boolean } = {}
	local in_progress: { [any]: boolean } = {}
	local has_loaded = false

	local function track(token: any, is_running: boolean)
		in_progress[token] = is_running or nil
		has_loaded = has_loaded or next(in_progress) == nil
		listener.progressed()
	end

	local handlers: connection.Handlers = {
		["textDocument/publishDiagnostics"] = listener.published :: any,
		["workspace/diagnostic/refresh"] = listener.outdated :: any,
		["window/workDoneProgress/create"] = ignore,
		["window/showMessageRequest"] = ignore,
		["client/unregisterCapability"] = ignore,
		["client/registerCapability"] = function(params: any): any
			for _, registration in params.registrations do
				registered[registration.method] = true
			end
			listener.outdated()
			return nil
		end,
		["$/progress"] = function(params: any): any
			track(params.token, params.value.kind ~= "end")
			return nil
		end,
		["experimental/serverStatus"] = function(params: any): any
			track("serverStatus", not params.quiescent)
			return nil
		end,
		["workspace/workspaceFolders"] = function(): any
			return folders
		end,
		["workspace/configuration"] = function(params: any): any
			local sections = json.array()
			for _, item in params.items do
				table.insert(sections, section_of(spec.settings, item.section))
			end
			return sections
		end,
		["workspace/applyEdit"] = function(): any
			return { applied = false, failureReason = "Wrench changes files only through its tools" }
		end,
	}
	local process = ctx.exec.spawn(spec.command, { raw = true, cwd = root, env = spec.env, max_bytes = MAX_STDERR })
	local peer = connection.open(ctx, process, handlers, listener.lost)

	local function request(method: string, params: any, timeout: number): any
		local failure: any
		for _ = 1, MAX_ATTEMPTS do
			local response = peer.request(method, params, timeout)
			if not response then
				error(`timeout: {spec.program} did not answer within {timeout // 1000} s`, 0)
			elseif not response.error then
				return response.result
			end
			failure = response.error
			if failure.code ~= CONTENT_MODIFIED and failure.code ~= SERVER_CANCELLED then
				break
			end
			ctx.sleep(RETRY_DELAY)
		end
		error(`failed: {spec.program} says: {text.excerpt(text.clean(tostring(failure.message)), 300)}`, 0)
	end

	local answer = request("initialize", {
		-- A confined server may not see Wrench's process, and would take it for dead.
		processId = json.null,
		clientInfo = { name = "wrench" },
		rootUri = folders[1].uri,
		workspaceFolders = folders,
		capabilities = CAPABILITIES,
		initializationOptions = spec.options,
	}, START_TIMEOUT)
	if type(answer) ~= "table" or type(answer.capabilities) ~= "table" then
		error("its answer to `initialize` has no capabilities", 0)
	end
	-- rust-analyzer answers with nothing even before its first status says that it is loading.
	if type(answer.serverInfo) == "table" and answer.serverInfo.name == "rust-analyzer" then
		track("serverStatus", true)
	end
	peer.notify("initialized", {})
	if spec.settings then
		peer.notify("workspace/didChangeConfiguration", { settings = spec.settings })
	end

	return {
		capabilities = answer.capabilities,
		registered = registered,
		is_loading = function(): boolean
			return not has_loaded and next(in_progress) ~= nil
		end,
		notify = peer.notify,
		request = function(method: string, params: any): any
			return request(method, params, REQUEST_TIMEOUT)
		end,
	}
end

return client
