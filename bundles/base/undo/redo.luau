--!strict
-- Reverses an undo, even one that was cut short.

local plans = require("./plan")
local report = require("./report")
local restore = require("./restore")
local turn_log = require("./turn_log")

type Undone = {
	--- The seq of the undo's first record.
	began: number,
	rescue: string?,
	after: string?,
	--- A turn has followed it, so its conversation cannot return.
	is_outdated: boolean?,
}

local redo = {}

local function undone_of(seq: number, data: any): Undone
	return { began = tonumber(data.began) or seq, rescue = data.rescue, after = data.after }
end

--- An undo that died just after it rewound the conversation took its own first record along.
local function cut_short(ctx: Context, agent: Agent): Undone?
	local found: Undone? = nil
	for _, record in ctx.session.read(agent.id) do
		if record.type == "plugin" and record.plugin == ctx.id then
			found = if record.kind == "undoing" then undone_of(record.seq, record.data) else nil
		elseif record.type == "unrewind" then
			found = nil
		end
	end
	return found
end

local function last_undone(ctx: Context, agent: Agent): Undone?
	local stack: { Undone } = {}
	for _, record in ctx.session.records(agent) do
		if record.kind == "undoing" or record.kind == "undone" then
			table.insert(stack, undone_of(record.seq, record.data))
		elseif record.kind == "files-redone" then
			table.remove(stack)
		elseif record.kind == "turn" then
			for _, undone in stack do
				undone.is_outdated = true
			end
		end
	end
	local last: Undone? = stack[#stack]
	return if last and not last.is_outdated then last else cut_short(ctx, agent) or last
end

function redo.run(ctx: Context, attachments: any, agent: Agent, only_files: boolean): string
	restore.expect_idle(agent)
	local undone = last_undone(ctx, agent)
	if not undone then
		return "There is nothing to bring back."
	elseif undone.is_outdated and not only_files then
		return "The conversation has gone on since the last undo. `/redo files` brings back its files alone."
	end
	local calls: { turn_log.RecordedCall } = {}
	if undone.rescue then
		local after = undone.after or ctx.fs.snapshot(nil, { only = true, like = undone.rescue })
		calls[1] = { before = undone.rescue, after = after, began = 0, ended = 0, exact = true }
	end
	local plan = plans.for_calls(ctx, agent, calls)
	if not restore.settle(ctx, agent, plan) then
		return "Nothing was brought back."
	end
	local restored = restore.files(ctx, agent, plan, function(rescue: string?)
		ctx.session.append(agent, "redoing", { rescue = rescue })
	end)
	if only_files then
		if undone.is_outdated then
			ctx.session.append(agent, "files-redone", {})
		end
		return report.outcome("Brought back the files of the last undo.", restored.done, plan)
	end
	agent.unrewind(undone.began)
	restore.plugins(attachments, agent, restored.done, plan)
	return report.outcome("Brought back what the last undo took.", restored.done, plan)
end

return redo
