--!strict
-- What a check can find, how much it matters, and what to do about it.

export type Finding = { category: string, evidence: string, detail: string }

local RECOVER = "run memory_write with op recover"
local DISTIL = "distil them into the day's event file"

local CATEGORIES: { [string]: { severity: string, action: string } } = {
	["lock-corrupt"] = {
		severity = "high",
		action = "remove it if nothing is writing; it is taken over after ten minutes",
	},
	["lock-stale"] = { severity = "high", action = RECOVER },
	["transaction-corrupt"] = { severity = "high", action = RECOVER },
	["transaction-pending"] = { severity = "high", action = RECOVER },
	["rollback-failed"] = { severity = "high", action = "compare the targets with the before-images in that folder" },
	["file-unreadable"] = { severity = "high", action = "make it a readable UTF-8 file" },
	["raw-missing"] = { severity = "medium", action = "record today's work with memory_write" },
	["raw-unrefined"] = { severity = "medium", action = DISTIL },
	["raw-newer-than-event"] = { severity = "medium", action = DISTIL },
	["raw-altered"] = { severity = "medium", action = "check the text, and supersede the entry with a correction" },
	["supersedes-missing"] = { severity = "medium", action = "find the entry that was meant, and supersede that" },
	["event-superseded"] = { severity = "medium", action = "remove the event, or rewrite it under a new title" },
	["conflict-marker"] = { severity = "medium", action = "check which version holds" },
	["conflict-content"] = { severity = "medium", action = "check which holds, and supersede or edit the other" },
	["rule-promotion-review"] = { severity = "medium", action = "consider giving it a star" },
	["rule-duplicate-id"] = { severity = "medium", action = "renumber one" },
	["rule-malformed"] = {
		severity = "medium",
		action = "start it like `12. ⏱×0 `, and add ⭐ if every session should see it",
	},
	["rules-core-stale"] = { severity = "medium", action = RECOVER },
	["file-over-budget"] = { severity = "medium", action = "shorten or split it" },
	["duplicate-heading"] = { severity = "low", action = "merge them, or tell the headings apart" },
	["duplicate-content"] = { severity = "low", action = "keep one" },
	["archive-review"] = { severity = "low", action = "consider summarising them in memory/index/" },
	["heading-over-budget"] = { severity = "low", action = "shorten it" },
	["rule-zero-citation"] = { severity = "low", action = "consider retiring it" },
}

local finding = {}

function finding.add(findings: { Finding }, category: string, evidence: string, detail: string)
	table.insert(findings, { category = category, evidence = evidence, detail = detail })
end

function finding.advice(found: Finding): (string, string)
	return CATEGORIES[found.category].severity, CATEGORIES[found.category].action
end

function finding.line(found: Finding): string
	return `⚠️ {found.evidence}: {found.detail}; {CATEGORIES[found.category].action}`
end

return finding
