--!strict
-- A page in the web interface: the latest tool calls, and how each went.

local html = require("@wrench/html")
local text = require("@wrench/text")
local time = require("@wrench/time")

local KEPT = 50
local HEAD = "<tr><th>Time</th><th>Tool</th><th>Took</th><th>Outcome</th></tr>"

local function row(call: ToolEvent): string
	local result = call.result
	-- An error may quote a file or a website, so it is escaped.
	local outcome = if result and result.error
		then `<span class="error">{html.escape(text.head(result.text, 200))}</span>`
		else '<span class="success">done</span>'
	local cells = { time.format(time.now(), "%X"), html.escape(call.name), `{math.round(call.ms or 0)} ms`, outcome }
	return `<tr><td>{table.concat(cells, "</td><td>")}</td></tr>`
end

local plugin: Plugin = {
	inject = { "ui" },
	permissions = { observe = true },
	apply = function(ctx: Context)
		local rows: { string } = {}
		ctx.on("tools/result", function(call: ToolEvent)
			table.insert(rows, 1, row(call))
			table.remove(rows, KEPT + 1)
		end)
		ctx.ui.page({
			name = "calls",
			title = "Calls",
			render = function(): string
				local body = if #rows > 0 then `<table>{HEAD}{table.concat(rows)}</table>` else "<p>None yet.</p>"
				return `<h1>Latest tool calls</h1>{body}`
			end,
		})
	end,
}

return plugin
