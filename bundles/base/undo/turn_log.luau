--!strict
-- The turns of a session, from the records that recorder.luau left in its log.

export type RecordedCall = {
	--- Snapshots. A call that Wrench did not live to end has no `after`.
	before: string,
	after: string?,
	--- The seqs of the records of those snapshots.
	began: number,
	ended: number,
	--- The snapshots hold only the files that the tool declared.
	exact: boolean?,
	--- It went on in the background, so anyone may have made these changes.
	unsure: boolean?,
	--- Only with format 1: ignored files, each with the snapshot that took it in just before it was written.
	late: { [string]: string }?,
}

export type Turn = {
	seq: number,
	text: string,
	calls: { RecordedCall },
	--- Why a call has no snapshots, though it should.
	failure: string?,
	--- Files that a tool set out to write, and that no snapshot holds.
	uncovered: { [string]: boolean },
}

local turn_log = {}

function turn_log.read(ctx: Context, agent: Agent): { Turn }
	local turns: { Turn } = {}
	local calls: { [string]: RecordedCall } = {}
	for _, record in ctx.session.records(agent) do
		local kind = record.kind
		local data = record.data
		local snapshot: string? = if type(data) == "table" then data.snapshot else nil
		local turn = turns[#turns]
		if kind == "turn" then
			turns[#turns + 1] = { seq = data.seq, text = data.text, calls = {}, uncovered = {} }
		elseif not turn then
			continue
		elseif kind == "before" and snapshot then
			local call: RecordedCall = {
				before = snapshot,
				began = record.seq,
				ended = math.huge,
				exact = data.exact,
				unsure = data.unsure,
			}
			calls[call.before] = call
			table.insert(turn.calls, call)
		elseif kind == "before" then
			turn.failure = data.error
		elseif kind == "after" then
			-- Format 1 has one pair of snapshots for the whole turn.
			local call = if data.before then calls[data.before :: string] else turn.calls[1]
			if call and snapshot then
				call.after = snapshot
				call.ended = record.seq
			end
		elseif kind == "late" and snapshot and turn.calls[1] then
			local late: { [string]: string } = turn.calls[1].late or {}
			late[data.path] = snapshot
			turn.calls[1].late = late
		elseif kind == "uncovered" then
			turn.uncovered[data.path] = true
		end
	end
	return turns
end

function turn_log.calls(turns: { Turn }): { RecordedCall }
	local calls: { RecordedCall } = {}
	for _, turn in turns do
		table.move(turn.calls, 1, #turn.calls, #calls + 1, calls)
	end
	return calls
end

return turn_log
