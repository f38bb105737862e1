--!strict
-- The turns of a session, from the records that recorder.luau left in its log.

export type Turn = {
	seq: number,
	text: string,
	--- Snapshots. A turn that only read has neither, and one that Wrench did not live to end has no `after`.
	before: string?,
	after: string?,
	--- Why there is no `before`, though there should be.
	failure: string?,
	--- Ignored files, each with the snapshot that took it in just before it was written.
	late: { [string]: string },
	--- Files that were known not to exist when a tool set out to write them.
	created: { [string]: boolean },
	--- Files that a tool set out to write, and that no snapshot holds.
	uncovered: { [string]: boolean },
}

local turn_log = {}

function turn_log.read(ctx: Context, agent: Agent): { Turn }
	local turns: { Turn } = {}
	for _, record in ctx.session.records(agent) do
		local kind = record.kind
		local data = record.data
		local turn = turns[#turns]
		if kind == "turn" then
			turns[#turns + 1] = { seq = data.seq, text = data.text, late = {}, created = {}, uncovered = {} }
		elseif not turn then
			continue
		elseif kind == "before" then
			turn.before = data.snapshot
			turn.failure = data.error
		elseif kind == "after" then
			turn.after = data.snapshot
		elseif kind == "late" then
			turn.late[data.path] = data.snapshot
		elseif kind == "created" then
			turn.created[data.path] = true
		elseif kind == "uncovered" then
			turn.uncovered[data.path] = true
		end
	end
	return turns
end

return turn_log
