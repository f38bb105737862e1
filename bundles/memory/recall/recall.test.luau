--!permissions full
local kit = require("../fixtures/kit")

local function recall(t, query, top)
	return (t.call("memory_recall", { query = query, force = true, top = top }))
end

local function expect_original(t, v)
	local hit = v.hits("staging 8443")[1]
	t.equal({ hit.path, hit.line, hit.source_type }, { "memory/events/2026-03-04.md", 3, "event" })
	t.equal(hit.ids, { "7668f2c8cc804e8d92e33740cf3d787f" })
	t.equal(v.titles("数据库备份"), { "改为凌晨五点" })
	t.equal(v.titles("printer"), { "Written by hand" })
	t.equal(v.titles("certificate"), { "2026-03 > 03-02 Certificate renewal" })
	t.equal(v.titles("invoice"), { "work > Layout" })
	t.equal(v.titles("squash"), { "Git > rule 2" })
	t.equal(v.hits("prefers")[1].source_type, "profile")
	t.equal(v.json("memory_govern").summary.categories["raw-altered"], nil)
end

return {
	["every kind of file in the original's vault is searched"] = function(t)
		local v = kit(t)
		v.original()
		expect_original(t, v)
	end,

	["CRLF and a BOM make no difference"] = function(t)
		local v = kit(t)
		v.original(function(content)
			return "\u{FEFF}" .. string.gsub(content, "\n", "\r\n")
		end)
		expect_original(t, v)
	end,

	["the packet explains each hit"] = function(t)
		kit(t).original()
		local packet = t.call("memory_recall", { query = "which staging port did we use last time?" })
		for _, part in { "trigger: history-reference", "2026-03-04.md:3", "bm25=", "title-token×2", "source=event" } do
			t.contains(packet, part)
		end
		assert(string.find(packet, "^# %[vault%-cold%-recall%]\n.*\nfiles=7 chunks=%d+ .* elapsed=%d+ms$"), packet)
	end,

	["a query needs a signal and a subject, or force"] = function(t)
		local v = kit(t)
		for query, reasons in
			{
				["之前的缓存方案"] = { "history-reference" },
				["what is the evidence for sharding"] = { "evidence-request" },
				["你忘了端口"] = { "correction" },
				["what is rule 12"] = { "memory-entity" },
				["2026年3月4日的发布"] = { "dated-reference" },
			}
		do
			local report = v.json("memory_recall", { query = query })
			t.equal({ report.trigger, report.reasons }, { true, reasons })
		end
		for _, query in { "好的", "ok", "继续", "please continue", "sort this list" } do
			t.contains(t.call("memory_recall", { query = query }), "[vault-cold-recall: skipped]")
		end
		t.fails(function()
			recall(t, " ")
		end, "name the subject")
	end,

	["an edit, a new file and a removal by hand are noticed at once"] = function(t)
		local v = kit(t)
		v.put("projects/p/a.md", "## A\napple\n")
		t.equal(v.titles("apple"), { "A" })
		v.put("projects/p/a.md", "## A\nmango\n")
		v.put("projects/p/deep/b.md", "## B\napple\n")
		t.equal({ v.titles("apple"), v.titles("mango") }, { { "B" }, { "A" } })
		t.ctx.fs.remove(`{v.root}/projects/p/a.md`)
		t.equal(v.titles("mango"), {})
	end,

	["what an out-of-date index finds while the vault is checked is never shown"] = function(t)
		local v = kit(t)
		v.put("projects/p/a.md", "## A\napple\n")
		-- Only files that have settled have a fingerprint.
		t.ctx.sleep(3000)
		t.equal({ v.titles("apple"), v.titles("apple") }, { { "A" }, { "A" } })
		v.put("projects/p/a.md", "## B\napple\n")
		t.equal(v.titles("apple"), { "B" })
	end,

	["a damaged or missing index is made afresh"] = function(t)
		local v = kit(t)
		v.original()
		v.hits("invoice")
		local folder = `{t.ctx.paths.wrench_home}/data/memory`
		local file = `{folder}/{t.ctx.fs.list(folder)[1].name}`
		t.contains(file, ".sqlite")
		t.write(file, string.rep("junk", 2000))
		t.equal(v.titles("invoice"), { "work > Layout" })
		t.ctx.fs.remove(file)
		t.equal(v.titles("invoice"), { "work > Layout" })
	end,

	["hidden, temporary and binary files are skipped"] = function(t)
		local v = kit(t)
		for _, name in { ".gitkeep.md", ".trash/a.md", "a.tmp-1.md", "a.txt" } do
			v.put(`projects/p/{name}`, "## Skipped\napple\n")
		end
		v.put("projects/p/latin1.md", "## Skipped\napple caf\xe9\n")
		v.put("projects/p/good.md", "## Kept\napple\n")
		t.equal(v.titles("apple"), { "Kept" })
	end,

	["a chain of corrections ends at the last, and a tombstone says so"] = function(t)
		local v = kit(t)
		local id = v.remember("Region", "We host in Frankfurt.", { date = "2026-01-01" })
		v.put("memory/events/2026-01-01.md", "## Region\nHosting: Frankfurt.\n")
		id = v.remember("Second", "Dublin instead.", { kind = "correction", supersedes = id })
		id = v.remember("Third", "Paris after all.", { kind = "correction", supersedes = id })
		t.equal(v.titles("Frankfurt Dublin Paris"), { "Third" })
		v.remember("Closed", "No hosting any more.", { kind = "tombstone", supersedes = id })
		local packet = recall(t, "Frankfurt?")
		t.contains(packet, "1. Closed (withdrawn)")
		t.lacks(packet, "Paris")
	end,

	["an event that says more than a superseded entry stays, after the correction"] = function(t)
		local v = kit(t)
		local id = v.remember("Region", "We host in Frankfurt.", { date = "2026-01-01" })
		v.put("memory/events/2026-01-01.md", "## Setup\nWe host in Frankfurt. Backups go to tape.\n")
		v.remember("Moved", "Dublin instead.", { kind = "correction", supersedes = id })
		local hits = v.hits("Frankfurt")
		t.equal({ hits[1].title, hits[2].title, hits[2].reasons[1] }, { "Moved", "Setup", "partly-superseded" })
	end,

	["an entry that was edited by hand is marked"] = function(t)
		local v = kit(t)
		v.put("memory/events/2026-03-04.raw.md", (string.gsub(v.fixture("original/raw.md"), "8443", "80")))
		t.contains(recall(t, "staging"), "Staging port (edited or cut since it was written)")
	end,

	["the very phrase, the project, the date and recency each break a tie"] = function(t)
		local v = kit(t)
		v.put("projects/p/p.md", "## Phrase\nblue green deploy\n## Scattered\ngreen blue deploy\n")
		t.equal(v.titles("blue green")[1], "Phrase")
		v.put("projects/work/a.md", "## Ours\nlinter\n")
		v.put("projects/zoo/a.md", "## Theirs\nlinter\n")
		t.equal(v.titles("linter")[1], "Ours")
		v.put("memory/events/2020-05-06.md", "## Old\noutage\n")
		v.put(`memory/events/{v.date()}.md`, "## New\noutage\n")
		t.equal({ v.titles("outage")[1], v.titles("outage 2020/5/6")[1] }, { "New", "Old" })
		t.equal(v.titles("2020年5月"), { "Old" })
	end,

	["a short note is lifted by the one that it answers"] = function(t)
		local v = kit(t)
		v.put("memory/events/2020-01-01.md", "## Ask\nAna: where is the offsite?\n## Answer\nBen: in Porto\n")
		v.put("memory/events/2020-01-02.md", "## Other\nBen: good morning\n## a\nb\n## c\nd\n## e\nf\n")
		t.equal(v.titles("Ben offsite"), { "Ask", "Answer", "Other" })
	end,

	["a Chinese word of one character is found"] = function(t)
		local v = kit(t)
		v.put(
			"projects/p/p.md",
			"## A\n家里的猫又把键盘踩了\n## B\n他养成了早起的习惯\n## C\n今天下雨\n"
		)
		t.contains(table.concat(v.titles("谁养猫？")), "A")
	end,

	["an id, part of a word and bare signs are found as they stand"] = function(t)
		local v = kit(t)
		local id = v.remember("Operator", "Use <=> in getUserById.")
		for _, query in { id, "UserBy", "<=>" } do
			t.equal(v.titles(query), { "Operator" })
		end
	end,

	["search syntax in a query is plain text"] = function(t)
		local v = kit(t)
		v.put("projects/p/p.md", "## A\napple\n")
		t.equal(v.titles('"apple* NEAR( AND -x: %s [ \\'), { "A" })
	end,

	["the snippet shows the sentence that matches"] = function(t)
		local v = kit(t)
		local filler = string.rep("Other matters come first. ", 40)
		v.put("projects/p/p.md", `## Long\n{filler}The key is under the mat. {filler}\n`)
		t.contains(v.hits("key mat")[1].snippet, "The key is under the mat.")
	end,

	["long notes share the packet, which never passes 4,200 bytes"] = function(t)
		local v, random = kit(t), math.random
		math.randomseed(7)
		local pieces = { "缓存", "cache ", "🙂", "\n", "é", "。" }
		local function prose(most)
			local parts = {}
			for index = 1, random(most) do
				parts[index] = pieces[random(#pieces)]
			end
			return table.concat(parts)
		end
		for round = 1, 8 do
			for file = 1, 12 do
				v.put(
					`projects/p/{file}.md`,
					`## t{string.gsub(prose(round * round * 3), "\n", "")}\ncache {prose(1500)}`
				)
			end
			local packet = recall(t, `cache {prose(200)}`, 20)
			assert(#packet <= 4200 and utf8.len(packet), `{#packet} bytes`)
			t.contains(packet, if round == 1 then "\n## 8. " else "\n## 3. ")
		end
	end,

	["a question about today or yesterday finds that day's notes"] = function(t)
		local v = kit(t)
		for index, title in { "Now", "Then", "Older" } do
			v.put(`memory/events/{v.date(index - 1)}.md`, `## {title}\nSomething shipped.\n`)
		end
		for query, title in
			{
				["what did we do yesterday?"] = "Then",
				["今天做了什么"] = "Now",
				["前天发生了什么"] = "Older",
			}
		do
			t.equal({ query, v.json("memory_recall", { query = query }).hits[1].title }, { query, title })
		end
		t.contains(t.call("memory_recall", { query = "ship it today" }), "skipped")
	end,

	["an entry is recalled though an event already has its title"] = function(t)
		local v = kit(t)
		v.put(`memory/events/{v.date()}.md`, "## Staging port\nIt is 8443.\n")
		v.remember("Staging port", "The admin page is on 9000.")
		t.contains(recall(t, "staging port"), "9000")
	end,

	["a correction with the same day and title takes the event's place, until the event has it"] = function(t)
		local v = kit(t)
		local id = v.remember("Staging port", "Staging uses 8443.")
		v.put(`memory/events/{v.date()}.md`, "## Staging port\nWe chose 8443.\n")
		v.remember("Staging port", "Staging uses 9443.", { kind = "correction", supersedes = id })
		t.equal({ #v.hits("staging port"), v.hits("staging port")[1].snippet }, { 1, "Staging uses 9443." })
		t.equal(v.json("memory_govern").summary.categories["event-superseded"], 1)
		v.put(`memory/events/{v.date()}.md`, "## Staging port\nStaging uses 9443.\n")
		t.equal(#v.hits("staging port"), 1)
		t.equal(v.json("memory_govern").summary.total, 0)
	end,

	["what only the event says is still found once its entry is superseded"] = function(t)
		local v = kit(t)
		local id = v.remember("Region", "We host in Frankfurt.", { date = "2026-01-01" })
		v.put("memory/events/2026-01-01.md", "## Region\nWe host in Frankfurt. Backups go to tape.\n")
		v.remember("Moved", "Dublin instead.", { kind = "correction", supersedes = id })
		t.equal({ v.titles("Frankfurt"), v.titles("tape") }, { { "Moved" }, { "Moved", "Region" } })
		t.contains(recall(t, "tape"), "2. Region (partly superseded by a hit above)")
	end,

	["a correction is found for the last of many hits too"] = function(t)
		local v = kit(t)
		local id = v.remember("Old", "One more word on the cache, and at some length.")
		v.remember("New", "Never mind.", { kind = "correction", supersedes = id })
		v.put("projects/p/p.md", string.rep("## cache\ncache\n", 14))
		local hits = v.json("memory_recall", { query = "cache", force = true, top = 20 }).hits
		t.equal({ #hits, hits[15].title }, { 15, "New" })
	end,

	["part of a word is found in the rules and the profile too"] = function(t)
		local v = kit(t)
		v.put("memory/rules.md", "1. ⏱×0 Call getUserById.\n")
		v.put("memory/user_profile.md", "Wrote findUserByName.\n")
		t.equal(#v.hits("UserBy"), 2)
	end,

	["the snippet shows the sentence with a Chinese word of one character"] = function(t)
		local v, filler = kit(t), string.rep("先说别的事情。", 60)
		v.put("projects/p/p.md", `## 杂记\n{filler}家里的猫又把键盘踩了。{filler}\n`)
		t.contains(v.hits("谁养猫？")[1].snippet, "家里的猫")
	end,
}
