--!strict
-- The recent calls of every session, so that one session can tell another's changes from its own.

local json = require("@wrench/json")

local MAX_BYTES = 1024 * 1024

--- A call is listed when it begins, and again with `after` when it ends.
export type SharedCall = { session: string, workspace: string?, before: string, after: string?, exact: boolean? }

local shared_log = {}

local function files_of(ctx: Context): (string, string)
	return `{ctx.paths.data}/calls.v1.jsonl`, `{ctx.paths.data}/calls.v1.old.jsonl`
end

function shared_log.add(ctx: Context, root: Agent, call: SharedCall)
	local current, old = files_of(ctx)
	local stat = ctx.fs.stat(current)
	if stat and stat.size > MAX_BYTES then
		-- Another process may have been quicker.
		pcall(ctx.fs.rename, current, old)
	end
	call.workspace = root.cwd
	ctx.fs.write(current, `{json.encode(call)}\n`, { mode = "append" })
end

--- The calls of other sessions in this workspace, oldest first. `inherited` has the first snapshots of calls that
--- are this session's though another made them, as before a fork.
function shared_log.others(ctx: Context, agent: Agent, inherited: { [string]: boolean }): { SharedCall }
	local current, old = files_of(ctx)
	local calls: { SharedCall } = {}
	local positions: { [string]: number } = {}
	for _, file in { old, current } do
		local content = if ctx.fs.stat(file) then ctx.fs.read(file) else ""
		for line in string.gmatch(content, "[^\n]+") do
			local ok, call = pcall(function(): any
				return json.decode(line)
			end)
			local is_here = ok and type(call) == "table" and call.workspace == agent.root.cwd
			if is_here and call.session ~= agent.id and not inherited[call.before :: string] then
				positions[call.before] = positions[call.before] or #calls + 1
				calls[positions[call.before]] = call
			end
		end
	end
	return calls
end

return shared_log
