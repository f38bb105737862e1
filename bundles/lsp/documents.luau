--!strict
-- The files that one server has open, and what it has been told of them.

local client = require("./protocol/client")
local specs = require("./specs")
local time = require("@wrench/time")
local uri = require("./protocol/uri")

local MAX_OPEN = 30

export type Document = {
	path: string,
	text: string,
	version: number,
	--- When the server was sent this version, and whether it has given its errors.
	sent_at: number,
	is_checked: boolean,
}

--- The most recently used comes first.
export type Documents = { Document }

local documents = {}

function documents.find(open: Documents, path: string): Document?
	for _, document in open do
		if document.path == path then
			return document
		end
	end
	return nil
end

function documents.move_to_front(open: Documents, document: Document)
	table.remove(open, table.find(open, document))
	table.insert(open, 1, document)
end

function documents.open(open: Documents, peer: client.Client, path: string, text: string)
	table.insert(open, 1, { path = path, text = text, version = 1, sent_at = time.now(), is_checked = false })
	peer.notify("textDocument/didOpen", {
		textDocument = { uri = uri.from_path(path), languageId = specs.language_id(path), version = 1, text = text },
	})
end

function documents.close(open: Documents, peer: client.Client, document: Document)
	table.remove(open, table.find(open, document))
	peer.notify("textDocument/didClose", { textDocument = { uri = uri.from_path(document.path) } })
end

--- Each open file is checked again after every change, so only so many stay open. Returns those that it closed.
function documents.close_oldest(open: Documents, peer: client.Client): { string }
	local closed: { string } = {}
	while #open > MAX_OPEN do
		table.insert(closed, open[#open].path)
		documents.close(open, peer, open[#open])
	end
	return closed
end

--- `text` is what the disk has, so the file counts as saved too.
function documents.change(peer: client.Client, document: Document, text: string)
	local address = uri.from_path(document.path)
	document.text = text
	document.version += 1
	document.sent_at = time.now()
	document.is_checked = false
	peer.notify("textDocument/didChange", {
		textDocument = { uri = address, version = document.version },
		contentChanges = { { text = text } },
	})
	local sync = peer.capabilities.textDocumentSync
	local save = type(sync) == "table" and sync.save
	if save then
		local wants_text = type(save) == "table" and save.includeText
		peer.notify(
			"textDocument/didSave",
			{ textDocument = { uri = address }, text = if wants_text then text else nil }
		)
	end
end

return documents
