--!strict
-- Which version of each file an agent saw last, so that write can refuse to overwrite a newer one.

type Seen = { hashes: { [string]: string }, restored: boolean }

--- Results carry `path` and `hash` in their data, so history knows what was seen before a resume or a reload.
local function restore(seen: Seen, agent: Agent)
	local messages = agent.messages()
	for index = #messages, 1, -1 do
		local data = messages[index].data
		if
			type(data) == "table"
			and type(data.path) == "string"
			and type(data.hash) == "string"
			and not data.unseen
		then
			seen.hashes[data.path] = seen.hashes[data.path] or data.hash
		end
	end
	seen.restored = true
end

local function seen_by(agent: Agent): Seen
	local state = agent.state
	state.seen = state.seen or { hashes = {}, restored = false }
	return state.seen
end

local plugin: Plugin = {
	name = "file-versions",
	description = "Remembers which version of a file each agent has seen.",
	permissions = { observe = true },
	apply = function(ctx: Context)
		-- Paths are resolved ones.
		ctx.provide("file_versions", {
			note = function(agent: Agent, path: string, hash: string)
				seen_by(agent).hashes[path] = hash
			end,
			last = function(agent: Agent, path: string): string?
				local seen = seen_by(agent)
				if not seen.hashes[path] and not seen.restored then
					restore(seen, agent)
				end
				return seen.hashes[path]
			end,
		})
	end,
}

return plugin
