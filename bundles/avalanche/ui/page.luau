--!strict
-- The dashboard's HTML. All that comes from the ledger is escaped: a model or a stranger may have chosen it.

local html = require("@wrench/html")

--- A cell is text, or text with a class.
type Cell = string | { text: string, class: string }

local CLASSES: { [string]: string } = {
	ok = "success",
	done = "success",
	denied = "error",
	error = "error",
	failed = "error",
	unknown = "error",
	interrupted = "error",
}

local function cell(tag: string, content: Cell): string
	if type(content) == "string" then
		return `<{tag}>{html.escape(content)}</{tag}>`
	end
	return `<{tag} class="{content.class}">{html.escape(content.text)}</{tag}>`
end

local function state(word: string): Cell
	return { text = word, class = CLASSES[word] or "plain" }
end

local function id(word: string): Cell
	return { text = word, class = "id" }
end

local function prose(words: string): Cell
	return { text = words, class = "prose" }
end

local function section(title: string, headings: { string }, records: { any }, row: (any) -> { Cell }): string
	if #records == 0 then
		return `<h2>{title}</h2><p>None yet.</p>`
	end
	local parts =
		{ `<h2>{title}</h2><table><thead><tr><th>{table.concat(headings, "</th><th>")}</th></tr></thead><tbody>` }
	for _, record in records do
		local cells = {}
		for index, content in row(record) do
			cells[index] = cell("td", content)
		end
		table.insert(parts, `<tr>{table.concat(cells)}</tr>`)
	end
	return table.concat(parts, "\n") .. "</tbody></table>"
end

local function task_row(receipt: any): { Cell }
	local labels = receipt.labels or {}
	return {
		id(receipt.task),
		prose(receipt.title),
		labels.domain or "",
		state(receipt.status),
		`{receipt.calls}`,
		`{receipt.denied}`,
		id(if receipt.first == receipt.last then `{receipt.first or ""}` else `{receipt.first}–{receipt.last}`),
	}
end

local function decision_row(entry: any): { Cell }
	local labels = entry.labels or {}
	local verdict = if entry.by
		then `{entry.decision} by {entry.by}`
		elseif entry.asked then "approved"
		else entry.decision
	return {
		`{entry.seq}`,
		id(string.gsub(string.sub(entry.time, 1, 19), "T", " ") :: string),
		`{entry.tool or ""} {labels.method or ""}`,
		labels.class or "",
		labels.network or "",
		verdict or "",
		state(entry.outcome),
		prose(entry.reason or labels.source or ""),
	}
end

local function health(report: any): string
	local verdict = if report.ok
		then { text = `Intact. Lines: {report.lines}. Receipts: {report.receipts}.`, class = "success" }
		else { text = `Does not verify: {report.error}.`, class = "error" }
	local parts = { "<h2>Ledger health</h2>", cell("p", verdict) }
	for _, line in { if report.ok then `Head: {report.head}` else "", report.note or "", report.path } do
		table.insert(parts, if line == "" then "" else cell("p", { text = line, class = "muted" }))
	end
	return table.concat(parts)
end

local function render(report: any, receipts: { any }, entries: { any }): string
	local tasks = { "Task", "Request", "Domain", "Status", "Calls", "Denied", "Lines" }
	local decisions = { "Line", "Time (UTC)", "Tool", "Class", "Network", "Decision", "Outcome", "Reason or source" }
	return health(report)
		.. section("Latest tasks", tasks, receipts, task_row)
		.. section("Latest decisions", decisions, entries, decision_row)
end

return { render = render }
