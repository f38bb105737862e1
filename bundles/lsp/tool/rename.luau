--!strict
-- Turns a server's rename into calls of `edit`, so that guards judge each change and undo records it.

local client = require("../protocol/client")
local feedback = require("../feedback")
local hash = require("@wrench/hash")
local source = require("../protocol/source")
local uri = require("../protocol/uri")

type Edits = { [string]: { source.TextEdit } }
type EditArgs = { path: string, old: string, new: string }

export type Renamed = { files: { string }, places: number, lines: { string } }

local rename = {}

local function edits_by_file(workspace_edit: any): Edits
	local edits: Edits = {}
	local function add(address: any, list: { source.TextEdit })
		local file = uri.to_path(address)
		if not file or edits[file] then
			error(`failed: the server's changes to {address} cannot be applied, so none was made; use edit`, 0)
		end
		edits[file] = list
	end
	if workspace_edit.documentChanges then
		for _, change in workspace_edit.documentChanges do
			if change.kind then
				error(
					"invalid: this rename would make, move or delete a file, so nothing was changed; use bash and edit",
					0
				)
			end
			add(change.textDocument.uri, change.edits)
		end
	else
		for address, list in workspace_edit.changes or {} do
			add(address, list)
		end
	end
	return edits
end

local function with_lf(text: string): string
	return (string.gsub(text, "\r\n", "\n"))
end

local function is_unique(text: string, part: string): boolean
	local first = string.find(text, part, 1, true)
	return first ~= nil and part ~= "" and not string.find(text, part, first + 1, true)
end

--- The lines from the first that changes to the last, widened until they are unique. edit keeps the line endings.
local function as_edit(name: string, before: string, after: string): EditArgs
	local old = string.split(before, "\n")
	local new = string.split(after, "\n")
	local most = math.min(#old, #new) - 1
	local head = 0
	while head < most and old[head + 1] == new[head + 1] do
		head += 1
	end
	local tail = 0
	while head + tail < most and old[#old - tail] == new[#new - tail] do
		tail += 1
	end
	local step = 1
	while head + tail > 0 and not is_unique(before, table.concat(old, "\n", head + 1, #old - tail)) do
		head = math.max(head - step, 0)
		tail = math.max(tail - step, 0)
		step *= 2
	end
	return {
		path = name,
		old = table.concat(old, "\n", head + 1, #old - tail),
		new = table.concat(new, "\n", head + 1, #new - tail),
	}
end

--- `open` has the server open these files, as they are now.
local function ask(peer: client.Client, params: any, open: (files: { string }) -> ()): Edits
	local function request(): Edits
		return edits_by_file(peer.request("textDocument/rename", params) or {})
	end
	-- Positions in a file that the server read itself may count a BOM, or be from before a change.
	local files: { string } = {}
	for file in request() do
		table.insert(files, file)
	end
	open(files)
	return request()
end

--- edit refuses a file that changed after the agent read it, which would leave the rename half done.
local function expect_seen(ctx: Context, agent: Agent, versions: any, files: { string })
	local stale: { string } = {}
	for _, file in files do
		local seen = versions and versions.last(agent, file)
		if seen and seen ~= hash.sha256(ctx.fs.read(file)) then
			table.insert(stale, feedback.short_path(agent, file))
		end
	end
	if #stale > 0 then
		error(`conflict: nothing was renamed; first read again what has changed: {table.concat(stale, ", ")}`, 0)
	end
end

export type Request = {
	peer: client.Client,
	params: any,
	open: (files: { string }) -> (),
	--- The `file_versions` service, if there is one.
	versions: any,
}

function rename.run(ctx: Context, agent: Agent, request: Request): Renamed
	local edits = ask(request.peer, request.params, request.open)
	local files: { string } = {}
	for file in edits do
		table.insert(files, file)
	end
	table.sort(files)

	local renamed: Renamed = { files = {}, places = 0, lines = {} }
	local calls: { { name: string, args: any } } = {}
	for _, file in files do
		local name = feedback.short_path(agent, file)
		local before = source.read(ctx, file)
		if not before then
			error(`invalid: nothing was renamed, as {name} is unreadable, over 1 MB or not UTF-8; use edit`, 0)
		end
		local after = source.apply(before, edits[file])
		if with_lf(after) ~= with_lf(before) then
			table.insert(calls, { name = "edit", args = as_edit(name, with_lf(before), with_lf(after)) })
			table.insert(renamed.files, file)
			table.insert(renamed.lines, `{name}: {feedback.count(#edits[file], "place")}`)
			renamed.places += #edits[file]
		end
	end
	if #calls == 0 then
		error("not_found: the server found nothing to rename there; check `symbol`, `line` and `new_name`", 0)
	end
	expect_seen(ctx, agent, request.versions, renamed.files)

	local outcomes = ctx.tools.batch(calls)
	local last = outcomes[#outcomes]
	if last.error then
		local left = table.concat(renamed.lines, "\n", #outcomes)
		error(`failed: the rename stopped: {last.text}\nFinish these with edit:\n{left}`, 0)
	end
	return renamed
end

return rename
