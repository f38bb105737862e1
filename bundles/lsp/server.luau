--!strict
-- One running server. A single task keeps it in step with the disk, in rounds: open files as they were, learn their
-- errors, send the changes, and learn the errors again. Others only ask for a round, and wait as long as they like.

local client = require("./protocol/client")
local diagnostics = require("./protocol/diagnostics")
local documents = require("./documents")
local error_log = require("./error_log")
local path = require("@wrench/path")
local signal = require("./signal")
local source = require("./protocol/source")
local specs = require("./specs")
local time = require("@wrench/time")
local tree = require("./tree")
local uri = require("./protocol/uri")
local usages = require("./usages")

--- How long after its start a server that says it is loading is believed.
local LOAD_TIMEOUT = 120000
--- How long after a file is opened its first errors are waited for. Some servers publish nothing for a clean file.
local BASELINE_TIMEOUT = 20000
local MAX_USERS = 10

type Opening = { path: string, text: string }

export type Server = {
	spec: specs.Spec,
	root: string,
	started_at: number,
	--- nil until it is initialised.
	peer: client.Client?,
	--- Why it is no longer running.
	failure: string?,
	--- Notified of all that one may wait for.
	changed: signal.Signal,
	errors: error_log.ErrorLog,
	open: documents.Documents,
	to_open: { Opening },
	--- Files that did not exist when they were touched. All errors in them are new.
	awaited: { [string]: boolean },
	--- Files that are open, to be opened or awaited.
	tracked: { [string]: boolean },
	stamps: tree.Stamps,
	needs_scan: boolean,
	needs_pull: boolean,
	--- Rounds are numbered: the last that was asked for, that has sent its changes, and that has ended.
	requested: number,
	sent: number,
	finished: number,
	close: () -> (),
}

local server = {}

--- Asks for a round, and returns its number.
function server.sync(self: Server): number
	self.requested += 1
	self.changed.notify()
	return self.requested
end

--- Has the server open the file as it is now, unless it has it already.
function server.track(ctx: Context, self: Server, file: string)
	if self.tracked[file] then
		return
	end
	local text = source.read(ctx, file)
	local is_missing = not text and not ctx.fs.stat(file)
	-- Another call may have come first meanwhile.
	if self.tracked[file] then
		return
	elseif text then
		self.tracked[file] = true
		table.insert(self.to_open, { path = file, text = text })
	elseif is_missing then
		self.tracked[file] = true
		self.awaited[file] = true
	end
end

local function on_published(self: Server, params: any)
	local file = uri.to_path(params.uri)
	local peer = self.peer
	if not file or not path.relative(file, self.root) or not peer or diagnostics.ignores_published(peer) then
		return
	end
	local document = documents.find(self.open, file)
	if not document then
		error_log.set(self.errors, file, "published", diagnostics.errors(params.diagnostics, nil))
	elseif (params.version or document.version) == document.version then
		error_log.set(self.errors, file, "published", diagnostics.errors(params.diagnostics, document.text))
		document.is_checked = document.is_checked or not diagnostics.can_pull(peer)
		self.changed.notify()
	end
end

local function pull(self: Server, peer: client.Client, document: documents.Document)
	local ok, problems = pcall(diagnostics.pull, peer, document.path, document.text)
	if ok then
		error_log.set(self.errors, document.path, "pulled", problems)
	end
	document.is_checked = true
end

--- Waits for the errors of the files as they were opened. Without them, old errors would count as new.
local function learn_baseline(self: Server, peer: client.Client)
	for _, document in table.clone(self.open) do
		if document.version == 1 and not document.is_checked then
			self.changed.wait(function()
				return document.is_checked or diagnostics.can_pull(peer)
			end, document.sent_at + BASELINE_TIMEOUT - time.now())
			if diagnostics.can_pull(peer) then
				pull(self, peer, document)
			end
		end
	end
end

local function pull_all(self: Server, peer: client.Client)
	self.needs_pull = false
	if diagnostics.can_pull(peer) then
		for _, document in table.clone(self.open) do
			pull(self, peer, document)
		end
	end
end

local function open_files(self: Server, peer: client.Client)
	local openings = self.to_open
	self.to_open = {}
	for _, opening in openings do
		error_log.begin_baseline(self.errors, opening.path)
		documents.open(self.open, peer, opening.path, opening.text)
	end
end

local function scan(ctx: Context, self: Server): { tree.FileEvent }
	if not self.needs_scan then
		return {}
	end
	self.needs_scan = false
	local before = self.stamps
	self.stamps = tree.scan(ctx, self.spec, self.root)
	return tree.events(before, self.stamps)
end

--- Most servers check only open files, so those that a changed declaration may break are opened before it is sent.
local function open_users(ctx: Context, self: Server, peer: client.Client, names: { string })
	local files = usages.mentioning(ctx, names, self.root, self.spec.extensions)
	for _, file in files do
		if #self.to_open < MAX_USERS then
			server.track(ctx, self, file)
		end
	end
	open_files(self, peer)
end

--- Tells the server how the disk differs from what it knows. Returns whether it does.
local function send_changes(ctx: Context, self: Server, peer: client.Client): boolean
	local events = scan(ctx, self)
	local texts: { [string]: { text: string? } } = {}
	local changed_names: { string } = {}
	for _, document in table.clone(self.open) do
		local text = source.read(ctx, document.path)
		if text ~= document.text then
			texts[document.path] = { text = text }
			local names = usages.changed_names(document.text, text or "")
			table.move(names, 1, #names, #changed_names + 1, changed_names)
		end
	end
	for file in table.clone(self.awaited) do
		local text = source.read(ctx, file)
		if text then
			texts[file] = { text = text }
			table.insert(events, { uri = uri.from_path(file), type = tree.CREATED })
			self.awaited[file] = nil
		end
	end
	if #events == 0 and next(texts) == nil then
		return false
	end

	if #changed_names > 0 then
		open_users(ctx, self, peer, changed_names)
	end
	learn_baseline(self, peer)
	error_log.note_change(self.errors)
	if #events > 0 and peer.registered["workspace/didChangeWatchedFiles"] then
		peer.notify("workspace/didChangeWatchedFiles", { changes = events })
	end
	for file, disk in texts do
		local text = disk.text
		local document = documents.find(self.open, file)
		if document and text then
			documents.move_to_front(self.open, document)
			documents.change(peer, document, text)
		elseif document then
			documents.close(self.open, peer, document)
			error_log.forget(self.errors, file)
			self.tracked[file] = nil
		elseif text then
			documents.open(self.open, peer, file, text)
		end
	end
	return true
end

local function close_oldest(self: Server, peer: client.Client)
	for _, file in documents.close_oldest(self.open, peer) do
		error_log.set(self.errors, file, "pulled", {})
		self.tracked[file] = nil
	end
end

local function run_round(ctx: Context, self: Server, peer: client.Client)
	local round = self.requested
	open_files(self, peer)
	self.changed.wait(function()
		return not peer.is_loading()
	end, self.started_at + LOAD_TIMEOUT - time.now())
	if self.needs_pull and not self.errors.has_changes then
		pull_all(self, peer)
	end
	if diagnostics.can_pull(peer) then
		learn_baseline(self, peer)
	end

	local has_changed = send_changes(ctx, self, peer)
	self.sent = round
	self.changed.notify()
	if has_changed then
		close_oldest(self, peer)
	end
	if has_changed or self.needs_pull then
		pull_all(self, peer)
	end
	self.finished = round
	self.changed.notify()
end

function server.stop(self: Server, why: string)
	if not self.failure then
		self.failure = why
		self.changed.notify()
		self.close()
	end
end

--- Returns at once. The server runs until it fails, is stopped, or `parent` ends.
function server.start(parent: Context, spec: specs.Spec, root: string, failed: (why: string) -> ()): Server
	local ctx: Context, close = parent.scope()
	local self: Server = {
		spec = spec,
		root = root,
		started_at = time.now(),
		changed = signal.new(parent),
		errors = error_log.new(),
		open = {},
		to_open = {},
		awaited = {},
		tracked = {},
		stamps = {},
		needs_scan = false,
		needs_pull = false,
		requested = 0,
		sent = 0,
		finished = 0,
		close = close,
	}

	local function fail(why: string)
		if not self.failure then
			failed(why)
			server.stop(self, why)
		end
	end

	local function serve(): any
		-- Before the server reads the files, so that no change falls between the two.
		self.stamps = tree.scan(ctx, spec, root)
		local peer = client.start(ctx, spec, root, {
			published = function(params: any)
				on_published(self, params)
			end,
			outdated = function()
				self.needs_pull = true
				server.sync(self)
			end,
			progressed = self.changed.notify,
			lost = fail,
		})
		self.peer = peer
		while true do
			self.changed.wait(function()
				return self.requested > self.finished
			end)
			run_round(ctx, self, peer)
		end
	end

	ctx.spawn(function()
		local _, why = pcall(serve)
		fail(tostring(why))
	end)
	return self
end

--- Whether that round is over, and the server has given the errors of these files.
function server.has_checked(self: Server, round: number, files: { string }): boolean
	if self.failure then
		return true
	end
	for _, file in files do
		local document = documents.find(self.open, file)
		if document and not document.is_checked then
			return false
		end
	end
	return self.finished >= round
end

return server
