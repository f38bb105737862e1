local json = require("@wrench/json")
local kit = require("../fixtures/kit")

local function warning(t, args)
	return t.fails(function()
		t.call("memory_gate", args)
	end, "⚠️")
end

return {
	["the gate wants today's work recorded, and then distilled"] = function(t)
		local v = kit(t)
		t.contains(warning(t, { expectWrite = true }), "nothing has been recorded today")
		v.remember("Cache", "The build cache lives on the second disk.")
		t.contains(warning(t, { expectWrite = true }), "not yet distilled: 1")
		v.put(`memory/events/{v.date()}.md`, "## Faster builds\nWe moved the build cache to the second disk.\n")
		t.lacks(t.call("memory_gate", { expectWrite = true }), "⚠️")
	end,

	["what a closing check found is told at the next opening"] = function(t)
		warning(t, { expectWrite = true })
		t.resume()
		t.contains(t.call("memory_gate"), "The last closing check said")
		t.call("memory_gate", { closing = true })
		t.lacks(t.call("memory_gate"), "The last closing check said")
	end,

	["the gate names large and unreadable files, a stale lock and an unfinished write"] = function(t)
		local v = kit(t)
		v.put("projects/p/p.md", string.rep("line\n", 301))
		v.put("projects/p/p-toolmap.md", string.rep("line\n", 301))
		v.put("memory/user_profile.md", "caf\xe9")
		v.put("memory/.vault.lock", v.fixture("original/lock.txt"))
		v.put(`{v.transactions}/1-a/manifest.json`, v.fixture("original/append-manifest.txt"))
		local said = warning(t)
		for _, part in { "p.md: 301 lines", "profile.md: it is not UTF-8", "left by pid-4120", "state committing" } do
			t.contains(said, part)
		end
		t.lacks(said, "toolmap")
	end,

	["governance finds each kind of trouble, gravest first, and counts what it leaves out"] = function(t)
		local v = kit(t)
		v.original()
		v.put("memory/events/2020-01-01.md", `## 与旧方案冲突\nx\n## {string.rep("long ", 40)}\ny\n`)
		v.put(`memory/events/{v.date(1)}.md`, "## Weekly sync\nz\n")
		v.put(`memory/events/{v.date(2)}.md`, "## weekly  Sync!\nw\n")
		v.put("memory/.vault.lock", "[]")
		v.put(`{v.transactions}/1-a/manifest.json`, "{")
		v.put(`{v.transactions}/2-a/manifest.json`, '{"state": "recovery_required"}')
		local report = v.json("memory_govern", { maxItems = 1 })
		t.equal(report.summary.categories, {
			["archive-review"] = 1,
			["conflict-marker"] = 1,
			["duplicate-heading"] = 1,
			["event-superseded"] = 1,
			["heading-over-budget"] = 1,
			["lock-corrupt"] = 1,
			["raw-newer-than-event"] = 1,
			["raw-unrefined"] = 1,
			["rollback-failed"] = 1,
			["rule-promotion-review"] = 1,
			["rule-zero-citation"] = 1,
			["transaction-corrupt"] = 1,
			["transaction-pending"] = 1,
		})
		t.equal({ #report.candidates, report.summary.total, report.candidates[1].severity }, { 1, 13, "high" })
	end,

	["a negation is a conflict, in rules and in Chinese"] = function(t)
		local v = kit(t)
		v.put(
			"memory/rules.md",
			"1. ⏱×1 Do rebase shared branches daily.\n2. ⏱×1 Do not rebase shared branches daily.\n"
		)
		v.put(
			"memory/events/2026-01-01.md",
			"## 甲\n周五下午可以发布新版本。\n## 乙\n周五下午不可以发布新版本。\n"
		)
		t.equal(v.json("memory_govern").summary.categories["conflict-content"], 2)
	end,

	["an empty vault has empty lists"] = function(t)
		t.contains(t.call("memory_govern", { json = true }), '"candidates":[]')
		t.contains(t.call("memory_trajectory_review", { json = true }), '"corrections":[]')
	end,

	["the trajectory review counts a repeated correction once, and only tools that often fail"] = function(t)
		local missing = { calls = { { name = "read", args = { path = "missing" } } } }
		t.write("there", "x")
		t.turn("No, wait: a first message corrects nothing.", { missing, missing, "Hm." })
		t.turn("No, the other file.", { { calls = { { name = "read", args = { path = "there" } } } }, "Hm." })
		t.equal(kit(t).json("memory_trajectory_review").tools, {})
		t.turn("no, the other file.", { missing, "Hm." })
		t.turn("Nothing else is wrong.", { "Good." })
		local report = json.decode((t.call("memory_trajectory_review", { json = true })))
		t.equal({ #report.corrections, report.corrections[1].message }, { 1, "No, the other file." })
		t.equal(report.tools, { { tool = "read", plugin = "tool-read", calls = 4, errors = 3, rate = 75 } })
		t.equal(kit(t).json("memory_trajectory_review", { cwd = "elsewhere" }).corrections, {})
	end,

	["Obsidian's properties are neither an entry nor an event"] = function(t)
		local v, properties = kit(t), "---\ntags: [daily, work]\ncreated: by the template\n---\n"
		v.put(`memory/events/{v.date()}.raw.md`, `{properties}## Lunch\nFridays have soup.\n`)
		v.put(`memory/events/{v.date()}.md`, `{properties}## Lunch\nFridays have soup.\n`)
		v.put(`memory/events/{v.date(1)}.md`, `{properties}## Parking\nGuests park outside.\n`)
		t.equal({ v.json("memory_govern").candidates, v.hits("soup")[1].line }, { {}, 5 })
	end,

	["a line that was meant as a rule is pointed out, and a rule's own list is not"] = function(t)
		local v = kit(t)
		for content, line in
			{
				["# Rules\n\n- Use pnpm.\n"] = 3,
				["1. ⏱×1 Tag releases.\n2. Use pnpm.\n"] = 2,
				["- A preface.\n\n7. ⏱×1 Release so:\n1. Tag.\n2. Push.\n"] = false,
			}
		do
			v.put("memory/rules.md", content)
			local found = string.match(t.call("memory_bootstrap"), "rules.md:(%d+): this line is not read as a rule")
			t.equal({ content, tonumber(found) or false }, { content, line })
		end
	end,

	["governance names every note that recall has to skip"] = function(t)
		local v = kit(t)
		for _, file in { "memory/index/2026-03.md", "projects/p/p-toolmap.md", "projects/p/p.md" } do
			v.put(file, "\xff\xfeA\0")
		end
		t.equal(v.json("memory_govern").summary.categories, { ["file-unreadable"] = 3 })
	end,
}
