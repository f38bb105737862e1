--!strict
-- What a check can find, how much it matters, and what to do about it.

export type Finding = { category: string, evidence: string, detail: string }

local RECOVER = "run memory_write with op recover"
local DISTIL = "distil them into the day's event file"

--- For each category, its severity and what to do.
local CATEGORIES: { [string]: { string } } = {
	["lock-corrupt"] = { "high", "remove it if nothing is writing; it is taken over after ten minutes" },
	["lock-stale"] = { "high", RECOVER },
	["transaction-corrupt"] = { "high", RECOVER },
	["transaction-pending"] = { "high", RECOVER },
	["rollback-failed"] = { "high", "compare the targets with the before-images in that folder" },
	["file-unreadable"] = { "high", "make it a readable UTF-8 file" },
	["raw-missing"] = { "medium", "record today's work with memory_write" },
	["raw-unrefined"] = { "medium", DISTIL },
	["raw-newer-than-event"] = { "medium", DISTIL },
	["raw-altered"] = { "medium", "check the text, and supersede the entry with a correction" },
	["supersedes-missing"] = { "medium", "find the entry that was meant, and supersede that" },
	["event-superseded"] = { "medium", "remove the event, or rewrite it under a new title" },
	["conflict-marker"] = { "medium", "check which version holds" },
	["conflict-content"] = { "medium", "check which holds, and supersede or edit the other" },
	["rule-promotion-review"] = { "medium", "consider giving it a star" },
	["rule-duplicate-id"] = { "medium", "renumber one" },
	["rule-malformed"] = { "medium", "start it like `12. ⏱×0 `, and add ⭐ if every session should see it" },
	["rules-core-stale"] = { "medium", RECOVER },
	["file-over-budget"] = { "medium", "shorten or split it" },
	["duplicate-heading"] = { "low", "merge them, or tell the headings apart" },
	["duplicate-content"] = { "low", "keep one" },
	["archive-review"] = { "low", "consider summarising them in memory/index/" },
	["heading-over-budget"] = { "low", "shorten it" },
	["rule-zero-citation"] = { "low", "consider retiring it" },
}

local finding = {}

function finding.add(findings: { Finding }, category: string, evidence: string, detail: string)
	table.insert(findings, { category = category, evidence = evidence, detail = detail })
end

function finding.advice(found: Finding): (string, string)
	return CATEGORIES[found.category][1], CATEGORIES[found.category][2]
end

function finding.line(found: Finding): string
	return `⚠️ {found.evidence}: {found.detail}; {CATEGORIES[found.category][2]}`
end

return finding
