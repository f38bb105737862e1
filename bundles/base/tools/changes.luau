--!strict
-- What edit and write do before and after they change a file. `name` is the model's word for `path`, which is resolved.

local diff = require("@wrench/diff")
local hash = require("@wrench/hash")
local text = require("@wrench/text")

local MAX_DIFF = 20000

local changes = {}

--- Whether the agent last saw another version.
function changes.is_unseen(ctx: Context, agent: Agent, path: string, version: string): boolean
	local seen = ctx.file_versions.last(agent, path)
	return seen ~= nil and seen ~= version
end

function changes.expect_seen(ctx: Context, agent: Agent, name: string, path: string, version: string)
	if changes.is_unseen(ctx, agent, path, version) then
		error(`conflict: {name} has changed since you last read it, so nothing was written; read it again`, 0)
	end
end

--- The file's content and its hash, unless the agent last saw another version.
function changes.read(ctx: Context, agent: Agent, name: string, path: string): (string, string)
	local content = ctx.fs.read(path)
	local version = hash.sha256(content)
	changes.expect_seen(ctx, agent, name, path, version)
	return content, version
end

--- The data of the result, with a summary such as "+3 -1".
function changes.describe(path: string, old: string, new: string): { [string]: any }
	local hunks = diff.unified(old, new)
	local _, added = string.gsub(hunks, "\n%+", "")
	local _, removed = string.gsub(hunks, "\n%-", "")
	local shown = if #hunks > MAX_DIFF then `{text.head(hunks, MAX_DIFF)}\n[the rest is not shown]\n` else hunks
	return { summary = `+{added} -{removed}`, diff = text.clean(shown), path = path, hash = hash.sha256(new) }
end

--- Notes that the agent has seen `new`, and describes the change.
function changes.record(ctx: Context, agent: Agent, path: string, old: string, new: string): { [string]: any }
	local data = changes.describe(path, old, new)
	ctx.file_versions.note(agent, path, data.hash)
	return data
end

return changes
