--!strict
-- `wrench ledger` and `wrench receipt`, and the same as slash commands.

local json = require("@wrench/json")
local text = require("@wrench/text")

local LEDGER_USAGE = "[show [COUNT] | verify [RECEIPT_FILE...] | path] [--json]"
local RECEIPT_USAGE = "[TASK | list [COUNT]] [--json]"

--- Returns what to print, and the exit status. With no text, the usage was wrong.
type Run = (ctx: Context, words: { string }, as_json: boolean) -> (string?, number)

--- The context that has the service, while there is one.
local service_ctx: Context? = nil

local function counted(count: number, noun: string): string
	return `{count} {noun}{if count == 1 then "" else "s"}`
end

local function labels_line(labels: { [string]: string }?): string
	local parts = {}
	for key, value in labels or {} :: { [string]: string } do
		table.insert(parts, `{key}={value}`)
	end
	table.sort(parts)
	return table.concat(parts, "  ")
end

local function entry_line(entry: any): string
	local outcome = entry.outcome .. (if entry.asked and entry.decision == "allow" then ", approved" else "")
	local line = text.trim(`{entry.seq}  {entry.time}  {entry.tool or "-"}  {outcome}  {labels_line(entry.labels)}`)
	return if entry.reason then `{line}\n    {entry.reason}` else line
end

local function receipt_line(receipt: any): string
	return `{receipt.task}  {receipt.status}  {counted(receipt.calls, "call")}  {text.head(receipt.title, 80)}`
end

--- The last `words[2]` records, oldest first.
local function listing(words: { string }, as_json: boolean, latest: any, line: (any) -> string): (string?, number)
	local limit = tonumber(string.match(words[2] or "", "^[1-9]%d*$") or "")
	if words[2] and not limit or words[3] then
		return nil, 2
	end
	local records = latest(limit)
	local shown = json.array()
	for index = #records, 1, -1 do
		table.insert(shown, if as_json then records[index] else line(records[index]))
	end
	if as_json then
		return json.encode(shown), 0
	end
	return if #shown > 0 then table.concat(shown, "\n") else "Nothing has been recorded yet.", 0
end

local function verify(ctx: Context, words: { string }, as_json: boolean): (string?, number)
	local outside = {}
	for index = 2, #words do
		outside[words[index]] = ctx.fs.read(words[index])
	end
	local report = ctx.ledger.verify(outside)
	local status = if report.ok then 0 else 1
	if as_json then
		return json.encode(report), status
	elseif not report.ok then
		return `The ledger does not verify: {report.error}.\n{report.path}`, status
	end
	local summary = `The ledger is intact: {counted(report.lines, "line")}, {counted(report.receipts, "receipt")}.`
	return `{summary}\nHead: {report.head}{if report.note then `\nNote: {report.note}.` else ""}`, status
end

local function ledger(ctx: Context, words: { string }, as_json: boolean): (string?, number)
	if words[1] == "verify" then
		return verify(ctx, words, as_json)
	elseif words[1] == "path" and not words[2] then
		return if as_json then json.encode(ctx.ledger.path()) else ctx.ledger.path(), 0
	elseif words[1] == "show" or not words[1] then
		return listing(words, as_json, ctx.ledger.entries, entry_line)
	end
	return nil, 2
end

local function receipt(ctx: Context, words: { string }, as_json: boolean): (string?, number)
	if words[1] == "list" then
		return listing(words, as_json, ctx.ledger.receipts, receipt_line)
	elseif words[2] then
		return nil, 2
	end
	local id = words[1] or (ctx.ledger.receipts(1)[1] or error("not_found: no task has ended yet", 0)).task
	local found, source = ctx.ledger.receipt(id)
	if as_json then
		return text.trim(source), 0
	end
	local range = if not found.first
		then ""
		elseif found.first == found.last then `, in line {found.first}`
		else `, in lines {found.first} to {found.last}`
	local lines = {
		`Task:    {found.task}`,
		`Title:   {found.title}`,
		`Status:  {found.status}`,
		`Time:    {found.started} to {found.ended}`,
		`Calls:   {found.calls} ({found.denied} denied, {found.failed} failed){range}`,
		`Head:    {found.head}, at line {found.lines}`,
		found.labels and `Labels:  {labels_line(found.labels)}`,
	}
	return table.concat(lines, "\n"), 0
end

local function register(ctx: Context, name: string, description: string, usage: string, verbs: { string }, run: Run)
	local function perform(args: { string }): number
		if table.find(args, "--help") then
			ctx.ui.print(`{description}.\nusage: {name} {usage}`, "text")
			return 0
		end
		local words = {}
		local as_json = false
		local is_known = true
		for _, word in args do
			if word == "--json" then
				as_json = true
			elseif string.find(word, "^%-") then
				is_known = false
			elseif word ~= "" then
				table.insert(words, word)
			end
		end
		if is_known then
			local inner = service_ctx or error("gone: the row ledger is not active; `wrench plugin list` says why", 0)
			local output, status = run(inner, words, as_json)
			if output then
				ctx.ui.print(output, "text")
				return status
			end
		end
		ctx.ui.notify(`usage: {name} {usage}`, "error")
		return 2
	end

	ctx.app.subcommand({ name = name, description = description, run = perform })
	ctx.commands.register({
		name = name,
		description = description,
		usage = usage,
		during_turn = true,
		run = function(line: string): string?
			perform(string.split(text.trim(line), " "))
			return nil
		end,
		complete = function(line: string): { string }
			return if string.find(line, " ") then {} else verbs
		end,
	})
end

local plugin: Plugin = {
	name = "command-ledger",
	description = "The ledger and receipt commands.",
	inject = { "app", "commands", "fs", "ui" },
	permissions = { read = "session" },
	apply = function(ctx: Context)
		-- Without the commands, `wrench ledger verify` would be taken for a prompt, and could exit 0.
		ctx.inject({ "ledger" }, function(inner: Context)
			inner.effect(function()
				service_ctx = inner
				return function()
					service_ctx = nil
				end
			end)
		end)
		local verbs = { "path", "show", "verify" }
		register(ctx, "ledger", "Show or verify the record of tool calls", LEDGER_USAGE, verbs, ledger)
		register(ctx, "receipt", "Show a task's receipt; by default the last", RECEIPT_USAGE, { "list" }, receipt)
	end,
}

return plugin
