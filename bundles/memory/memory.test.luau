local kit = require("./fixtures/kit")

local function packages(request)
	local found = {}
	for _, message in request.messages do
		if string.find(message.text, "^# %[vault%-bootstrap%]") then
			table.insert(found, message)
		end
	end
	return found
end

return {
	["the hot package follows the user's first message, once"] = function(t)
		kit(t).original()
		t.turn("Hello", { { calls = { { name = "glob", args = { pattern = "*" } } } }, "Hi." })
		t.turn("More", { "Yes." })
		t.resume()
		t.turn("Again", { "Yes." })
		for _, request in t.requests do
			t.equal(#packages(request), 1)
		end
		t.equal(t.requests[1].messages[1].text, "Hello")
		local package = packages(t.requests[1])[1]
		t.equal({ package.role, package.source }, { "user", "memory" })
		for _, part in { "Prefers short answers", "Never force-push", "2 of 2 core rules", "billing service" } do
			t.contains(package.text, part)
		end
		t.lacks(package.text, "Squash fixups")
	end,

	["the hot package returns, up to date, once compaction has taken it away"] = function(t)
		local v = kit(t)
		t.turn("Hello", { "Hi." })
		v.remember("Fresh news", "Something happened.")
		t.agent.replace(1, #t.agent.messages(), { { role = "user", text = "A summary." } })
		t.turn("Go on", { "Yes." })
		t.equal(#packages(t.requests[2]), 1)
		t.contains(packages(t.requests[2])[1].text, "Fresh news")
	end,

	["the hot package can be switched off"] = function(t)
		t.patch('[[row]]\nid = "memory"\nconfig = { auto_inject = false }')
		t.turn("Hello", { "Hi." })
		t.equal(packages(t.requests[1]), {})
	end,

	["recent events are the last titles of the three newest days within a fortnight"] = function(t)
		local v = kit(t)
		v.put(`memory/events/{v.date(20)}.md`, "## Ancient\nx\n")
		t.lacks(t.call("memory_bootstrap"), "Ancient")
		for _, days in { 2, 4, 6 } do
			v.put(`memory/events/{v.date(days)}.md`, `## Day {days}\nx\n`)
		end
		v.put(`memory/events/{v.date()}.md`, "## a\n## b\n## c\n## d\n## e\n## f\n## g\n## h\n")
		local hot = t.call("memory_bootstrap")
		t.contains(hot, "(2 earlier left out)\n- c\n")
		t.contains(hot, "Day 4")
		t.lacks(hot, "Day 6")
	end,

	["the project is the one named like the nearest folder, in any case"] = function(t)
		local v = kit(t)
		v.put("projects/Work/Work.md", "Outer note")
		v.put("projects/api/api.md", "Inner note")
		v.put("projects/api/api-toolmap.md", "make")
		t.contains(t.call("memory_bootstrap", { cwd = "docs" }), "Outer note")
		t.contains(t.call("memory_bootstrap", { cwd = "API/src" }), "tools in api-toolmap.md)\nInner note")
	end,

	["large instruction files are pointed out"] = function(t)
		t.write("AGENTS.md", string.rep("x", 9000))
		t.write("CLAUDE.md", string.rep("x", 9000))
		local hot = t.call("memory_bootstrap")
		t.contains(hot, "AGENTS.md has 9000 bytes")
		t.contains(hot, "instructions: 9000 of")
	end,

	["a subagent gets neither the package nor the tools"] = function(t)
		kit(t).original()
		t.turn("Delegate", {
			{ calls = { { name = "subagent", args = { prompt = "Look." } } } },
			{ calls = { { name = "memory_recall", args = { query = "staging", force = true } } } },
			"Nothing.",
			"Done.",
		})
		local messages = t.requests[3].messages
		t.equal(packages(t.requests[3]), {})
		t.equal({ messages[#messages].name, messages[#messages].error }, { "memory_recall", true })
	end,

	["the vault is MEMORY_VAULT, else ~/.dsh-memory if it exists, else under WRENCH_HOME"] = function(t)
		local home = t.ctx.paths.home
		local function expect(root)
			local v = kit(t, root)
			local id = v.remember("Here", "A note.")
			t.contains(v.get(`memory/events/{v.date()}.raw.md`), id)
			t.equal(v.hits("note")[1].ids, { id })
		end
		expect(`{t.ctx.paths.wrench_home}/vault`)
		t.write(`{home}/.dsh-memory/memory/rules.md`, "")
		expect(`{home}/.dsh-memory`)
		t.setenv("MEMORY_VAULT", `{home}/My [notes] 库`)
		t.ctx.plugins.reload("memory")
		expect(`{home}/My [notes] 库`)
	end,

	["a vault that is a file is named, and the turn goes on"] = function(t)
		t.write(kit(t).root, "oops")
		t.fails(function()
			t.call("memory_gate")
		end, "is not a folder; point MEMORY_VAULT at one")
		t.equal(t.turn("Hello", { "Hi." }).status, "done")
	end,

	["reading does not make a vault"] = function(t)
		t.turn("Hello", { "Hi." })
		t.contains(t.call("memory_gate"), "made by the first write")
		t.contains(t.call("memory_recall", { query = "x", force = true }), "Nothing matches")
		t.equal(t.ctx.fs.stat(kit(t).root), nil)
	end,

	["/memory checks, searches, cites and explains itself"] = function(t)
		local v = kit(t)
		v.original()
		t.contains(t.command("/memory"), "the lock is free")
		t.contains(t.command("/memory recall staging"), "port 8443")
		t.contains(t.command("/memory hot"), "[vault-bootstrap]")
		t.contains(t.command("/memory govern"), "rule-zero-citation")
		t.contains(t.command("/memory review"), "User corrections: 0")
		t.answer("once")
		t.command("/memory cite 3b")
		t.contains(v.get("memory/rules.md"), "3b. ⏱×2")
		t.equal(t.complete("/memory rec"), { "recall", "recover" })
		for line, cure in { ["/memory recal x"] = 'did you mean "recall"', ["/memory cite"] = "/memory cite RULE" } do
			t.fails(function()
				t.command(line)
			end, cure)
		end
	end,

	["an empty vault's package says where lasting notes go, and its sample rule is one"] = function(t)
		local v, hot = kit(t), t.call("memory_bootstrap", { cwd = "/code/shop" })
		t.contains(hot, "projects/shop/shop.md")
		v.apply({ op = "replace", target = "memory/rules.md", newText = string.match(hot, "such as `(.-)`") })
		t.contains(t.call("memory_bootstrap"), "1 of 1 core rules")
	end,

	["a project's note is found in any case"] = function(t)
		kit(t).put("projects/Shop/shop.md", "Sells hats.")
		t.contains(t.call("memory_bootstrap", { cwd = "shop" }), "(projects/Shop/shop.md)\nSells hats.")
	end,

	["a rule typed with an emoji keyboard or other spaces is read and cited"] = function(t)
		local v = kit(t)
		v.put("memory/rules.md", "1.\u{A0}⏱\u{FE0F}×0\u{3000}⭐\u{FE0F} Use pnpm ×2.\n")
		t.contains(t.call("memory_bootstrap"), "1 of 1 core rules")
		v.apply({ op = "cite", rule = "1" })
		t.equal(v.get("memory/rules.md"), "1.\u{A0}⏱\u{FE0F}×1\u{3000}⭐\u{FE0F} Use pnpm ×2.\n")
	end,

	["the hot package reads only the last transactions, and the gate reads all"] = function(t)
		local v = kit(t)
		for number = 100, 140 do
			local state = if number == 100 or number == 140 then "committing" else "committed"
			v.put(`{v.transactions}/{number}-a/manifest.json`, `\{"state": "{state}"}`)
		end
		local hot = t.call("memory_bootstrap")
		t.contains(hot, "140-a")
		t.lacks(hot, "100-a")
		t.fails(function()
			t.call("memory_gate")
		end, "100-a")
	end,
}
