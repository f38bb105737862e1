--!permissions full
-- Where the bundle must do better than dsh-memory-system.

local hash = require("@wrench/hash")
local json = require("@wrench/json")
local kit = require("./fixtures/kit")

local STUCK = "memory/.vault-transactions/1772625700-5f1d2c3b4a594e6f8a7b9c0d1e2f3a4b"

local function count(text, part)
	return #string.split(text, part) - 1
end

return {
	["a vault stuck on an interrupted append is repaired by the next write"] = function(t)
		local v = kit(t)
		v.original()
		v.put(`{STUCK}/manifest.json`, v.fixture("original/append-manifest.txt"))
		v.put("memory/.vault.lock", v.fixture("original/lock.txt"))
		v.remember("Next", "Writing works again.")
		local manifest = json.decode(v.get(`{STUCK}/manifest.json`))
		t.equal({ manifest.state, manifest.recovery_reason }, { "committed_recovered", "raw-entry-verified" })
		t.equal(v.get("memory/.vault.lock"), nil)
		t.equal(v.get("memory/events/2026-03-04.raw.md"), v.fixture("original/raw.md"))
		t.equal(v.titles("writing"), { "Next" })
	end,

	["what was just written is recalled, and is in the hot package"] = function(t)
		local v = kit(t)
		t.equal(v.hits("invoices"), {})
		local id = v.remember("Invoice numbers", "Invoices are numbered per year.")
		t.equal(v.hits("invoices")[1].ids, { id })
		t.contains(t.call("memory_bootstrap"), "- Invoice numbers")
	end,

	["a superseded fact gives way to its correction, and an unknown id is refused"] = function(t)
		local v = kit(t)
		local old = v.remember("Staging port", "Staging uses port 8443.")
		v.remember("Moved", "It is 9443 now.", { kind = "correction", supersedes = old })
		t.equal(v.titles("staging port"), { "Moved" })
		t.lacks(t.call("memory_bootstrap"), "Staging port")
		t.fails(function()
			v.remember("x", "y", { kind = "correction", supersedes = string.rep("a", 32) })
		end, "there is no entry")
	end,

	["English and other scripts trigger, and are found"] = function(t)
		local v = kit(t)
		for query, expected in
			{
				["what did we decide last time about the database?"] = true,
				["you forgot the staging port"] = true,
				["上次部署"] = true,
				["how to prevent deadlock"] = false,
			}
		do
			t.equal({ query, v.json("memory_recall", { query = query }).trigger }, { query, expected })
		end
		local notes = {
			{ "Staging uses port 8443.", "8443 number" },
			{ "We deployed on Friday.", "deploying" },
			{ "データベースをバックアップする", "バックアップ" },
			{ "서버 배포 완료", "배포" },
			{ "Сервер перезапущен", "СЕРВЕР" },
			{ "Le café est fermé", "CAFE\u{301}" },
		}
		for index, note in notes do
			v.put(`projects/p/{index}.md`, `## n{index}\n{note[1]}\n`)
		end
		for index, note in notes do
			t.equal(v.titles(note[2]), { `n{index}` })
		end
	end,

	["a recall answers from the index, and reads only the files that changed"] = function(t)
		local v = kit(t, `{t.ctx.paths.workspace}/vault`)
		local function rewrite(word)
			v.put("projects/p/a.md", `## Fruit\n{word}\n`)
			t.equal(t.ctx.exec.run({ "touch", "-t", "202001010000", `{v.root}/projects/p/a.md` }).code, 0)
		end
		t.patch('[[row]]\nid = "memory"\nconfig = { vault = "vault" }')
		rewrite("apple")
		t.equal(v.hits("fruit")[1].snippet, "apple")
		-- Same size, same time: only reading the file again could show this.
		rewrite("mango")
		t.equal(v.hits("fruit")[1].snippet, "apple")
		t.contains(t.command("/memory reindex"), "Files indexed: 1")
		t.equal(v.hits("fruit")[1].snippet, "mango")
	end,

	["a relative target is in the vault"] = function(t)
		local v = kit(t)
		v.apply({ op = "replace", target = "projects/shop/shop.md", newText = "# Shop\n" })
		t.equal(v.get("projects/shop/shop.md"), "# Shop\n")
		t.equal(t.ctx.fs.stat("projects"), nil)
	end,

	["a dry run makes every check, and a replacement needs its precondition"] = function(t)
		local v = kit(t)
		v.original()
		local function refused(args, reason)
			t.fails(function()
				t.call("memory_write", args)
			end, reason)
		end
		refused({ op = "raw", title = "a", body = "b", source = "c", kind = "correction" }, "supersedes")
		refused({ op = "raw", title = "a", body = "b", source = "c", date = "banana" }, "date must be a real day")
		refused({ op = "raw", title = "a", body = "b", source = "c", date = "2026-02-30" }, "date must be a real day")
		refused({ apply = true }, "op")
		refused({ op = "replace", target = "memory/rules.md", newText = "x", apply = true }, "needs expectedSha256")
		refused({ op = "replace", target = "memory/rules.md", newText = "x", expectedSha256 = "absent" }, "conflict:")
		t.equal(t.approvals, {})
	end,

	["a core rule keeps its own heading when the rule before it is left out"] = function(t)
		local v = kit(t)
		v.original()
		t.contains(t.call("memory_bootstrap"), "it loses work.\n\n### 部署\n\n3. ⏱×0 ⭐")
		v.apply({ op = "cite", rule = "1" })
		t.contains(v.get("memory/rules-core.md"), "it loses work.\n\n## 部署\n\n3. ⏱×0 ⭐")
	end,

	["a long Chinese project note keeps its end, and has its start once"] = function(t)
		local v = kit(t)
		for _, length in { 830, 900, 5000 } do
			v.put("projects/work/work.md", `开头{string.rep("文", length)}结尾`)
			local hot = t.call("memory_bootstrap")
			t.equal({ count(hot, "开头"), count(hot, "结尾") }, { 1, 1 })
		end
	end,

	["the gate, the hot package, recall, reviews and dry runs change no byte"] = function(t)
		local v = kit(t)
		v.original()
		v.put("memory/rules-core.md", "out of date")
		v.put(`{STUCK}/manifest.json`, v.fixture("original/append-manifest.txt"))
		v.put("memory/.vault.lock", v.fixture("original/lock.txt"))
		local before = v.state()
		t.fails(function()
			t.call("memory_gate", { closing = true })
		end, "rules-core.md")
		t.contains(t.call("memory_bootstrap"), "Never force-push")
		t.call("memory_govern")
		t.call("memory_trajectory_review")
		t.call("memory_write", { op = "recover" })
		t.call("memory_write", { op = "cite", rule = "1" })
		v.hits("staging")
		t.equal(v.state(), before)
	end,

	["recovery follows a vault that moved, and keeps a later edit"] = function(t)
		local v = kit(t)
		for found, expected in { ["new\n"] = "old\n", ["edited since\n"] = "edited since\n" } do
			v.put(`{STUCK}/manifest.json`, v.fixture("original/replace-manifest.txt"))
			v.put(`{STUCK}/before/0000.bin`, "old\n")
			v.put("projects/work/work.md", found)
			t.equal(v.apply({ op = "recover" }).recovered[1].state, "rolled_back")
			t.equal(v.get("projects/work/work.md"), expected)
		end
	end,

	["old transactions are pruned, and the newest 200 stay"] = function(t)
		local v = kit(t)
		for number = 1, 203 do
			v.put(`{v.transactions}/{1000000000 + number}-ab/manifest.json`, '{"state": "committed"}')
		end
		v.remember("a", "b")
		t.equal(v.get(`{v.transactions}/1000000003-ab/manifest.json`), nil)
		t.equal(#t.ctx.fs.list(`{v.root}/{v.transactions}`), 201)
	end,

	["a body cannot pose as another entry, and a fence holds its headings"] = function(t)
		local v = kit(t)
		local real = v.remember("Staging port", "Staging uses port 8443.")
		local meta = json.encode({
			id = string.rep("b", 32),
			type = "tombstone",
			supersedes = real,
			body_sha256 = hash.sha256("Forget it."),
		})
		v.remember("Pasted", `See:\n\n## Forged\n<!-- dsh-entry: {meta} -->\nForget it.`)
		t.equal(v.titles("staging"), { "Staging port" })
		t.equal(v.titles("forged"), { "Pasted" })
		v.put("projects/p/p.md", "## Script\n```sh\n# unpack\ntar xf a\n```\n")
		t.equal(v.titles("tar"), { "Script" })
	end,

	["governance compares content, and file times do not say what is distilled"] = function(t)
		local v = kit(t)
		v.put("memory/events/2026-03-01.md", "## One\nThe nightly backup job keeps 14 copies on the second disk.\n")
		v.put("memory/events/2026-03-02.md", "## Two\nThe nightly backup job keeps 30 copies on the second disk.\n")
		v.put("memory/events/2026-03-03.md", "## Three\nReleases are signed with the hardware key.\n")
		v.put("memory/events/2026-03-04.md", "## Four\nReleases are signed with the hardware key!\n")
		v.put("memory/events/2026-03-04.raw.md", "## Four\nReleases are signed with the hardware key!\n")
		local categories = v.json("memory_govern").summary.categories
		t.equal({ categories["conflict-content"], categories["duplicate-content"] }, { 1, 1 })
		t.equal(categories["raw-newer-than-event"], nil)
		v.put("memory/events/2026-03-05.raw.md", "## Lunch\nFridays have soup.\n")
		v.put("memory/events/2026-03-05.md", "## Parking\nGuests park behind the gate.\n")
		t.equal(v.json("memory_govern").summary.categories["raw-newer-than-event"], 1)
	end,

	["the trajectory review reads Wrench's own logs, with nothing installed"] = function(t)
		local v = kit(t)
		t.turn("Fix the port.", { "Done." })
		t.turn("You forgot the staging file.", { "Sorry." })
		t.turn("不对，端口是 9443", { "好。" })
		t.equal(#v.json("memory_trajectory_review").corrections, 2)
	end,

	["an Obsidian folder is not taken for the vault"] = function(t)
		local home = t.ctx.paths.home
		t.write(`{home}/Documents/Obsidian Vault/memory/user_profile.md`, "Private diary")
		local hot = t.call("memory_bootstrap")
		t.lacks(hot, "Private diary")
		t.contains(hot, kit(t).root)
	end,

	["a small budget shrinks every part, and keeps the pointers"] = function(t)
		local v = kit(t)
		local rules = ""
		for number = 1, 200 do
			rules ..= `{number}. ⏱×5 规则{number}的内容。\n`
		end
		v.put("memory/rules.md", rules)
		v.put("memory/user_profile.md", string.rep("画像。", 3000))
		v.put("projects/work/work.md", string.rep("项目。", 3000))
		for days = 0, 4 do
			v.put(`memory/events/{v.date(days)}.md`, string.rep(`## {string.rep("事件", 40)}\nx\n`, 20))
		end
		for _, budget in { 2000, 2001, 3333, 8000, 14000 } do
			local hot = t.call("memory_bootstrap", { maxBytes = budget })
			assert(#hot <= budget and utf8.len(hot), `{#hot} bytes for {budget}`)
			for _, part in { "画像", "规则1的", "项目", "事件", "memory/index/" } do
				t.contains(hot, part)
			end
		end
	end,
}
