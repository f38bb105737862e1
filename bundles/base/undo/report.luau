--!strict
-- The wording of questions and reports.

local markdown = require("../lib/markdown")
local plans = require("./plan")

local MAX_LINES = 20

local report = {}

--- `fs.compare` marks a byte that is not UTF-8 with a NUL.
function report.printable(name: string): string
	return (string.gsub(name, "%z", "\\x"))
end

function report.bullets(items: { string }): string
	local shown = table.move(items, 1, math.min(#items, MAX_LINES), 1, {} :: { string })
	if #items > MAX_LINES then
		table.insert(shown, `and {#items - MAX_LINES} more`)
	end
	return `- {table.concat(shown, "\n- ")}`
end

function report.name(file: string): string
	return markdown.code(report.printable(file))
end

function report.steps(steps: { plans.Step }, removal: string, restoration: string): { string }
	local lines: { string } = {}
	for _, step in steps do
		table.insert(lines, `{if step.change.kind == "added" then removal else restoration} {report.name(step.path)}`)
	end
	return lines
end

function report.outcome(headline: string, done: { string }, plan: plans.Plan): string
	local parts = { headline }
	local left: { string } = {}
	for index, loss in plan.lost do
		left[index] = `{report.name(loss.what)}: {markdown.plain(report.printable(loss.why))}`
	end
	table.sort(left)
	if #done > 0 then
		table.insert(parts, report.bullets(done))
	end
	if #left > 0 then
		table.insert(parts, `Not restored:\n\n{report.bullets(left)}`)
	end
	if plan.commit then
		local command = markdown.code(`git reset {string.sub(plan.commit, 1, 12)}`)
		local advice = `{command} moves this branch back and leaves the files alone.`
		table.insert(parts, `Git's HEAD moved meanwhile, and was left where it is. {advice}`)
	end
	return table.concat(parts, "\n\n")
end

return report
