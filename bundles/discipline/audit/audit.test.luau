local helpers = require("../fixtures/helpers")

local ORIGINAL_LOG = require("../fixtures/original-log.txt")
local ORIGINAL_LIST = require("../fixtures/original-list.txt")

local ENGLISH = {
	["AGENTS.md"] = "# Shop\n\nThis project sells hats.\n\nRun `make check`.\n",
	["PROGRESS.md"] = "## Current state\n\nAll green at 1a2b3c4.\n",
	["uv.lock"] = "",
}

local CHINESE = {
	["agents.md"] = "\u{FEFF}# 商店\r\n\r\n本项目是一个卖帽子的网店。\r\n\r\n## 常用命令\r\n\r\n安装依赖后运行npm test。\r\n\r\n"
		.. "## 约束\r\n\r\n一次只做一个功能。文档与代码同步更新。开工先读PROGRESS.md，收工前更新它。\r\n\r\n"
		.. "## 完成的定义\r\n\r\n## 工具\r\n",
	["progress.md"] = "- 当前已验证状态：全部通过\n- 下一步：导出发票\n",
	["pnpm-lock.yaml"] = "",
}

local function write(t, files, folder)
	for name, content in files do
		t.write(`{folder or "."}/{name}`, content)
	end
end

--- Through the model, since `t.call` gives no data where the audit fails.
local function audit(t, path)
	t.turn("audit", { helpers.calls("agent_discipline_audit", { path = path }), "ok" })
	local result, items, failed = t.agent.messages(-2)[1], {}, {}
	for _, item in result.data.items do
		items[item.id] = item
		if item.level == "critical" and not item.passed then
			table.insert(failed, item.id)
		end
	end
	table.sort(failed)
	return items, table.concat(failed, " "), result
end

return {
	["an empty folder fails all six critical items, each with evidence and a fix"] = function(t)
		local items, failed, result = audit(t)
		t.equal({ failed, result.error }, { "C1 C2 C3 C4 C5 C6", true })
		t.equal(result.data.scores, { instructions = 1, tools = 1, environment = 1, state = 1, feedback = 1 })
		for _, item in items do
			t.contains(result.text, `{item.id} {item.title} ({item.evidence})\n     fix: {item.fix}`)
		end
		t.equal(t.ctx.fs.list("."), {})
	end,

	["recommended items never fail the audit, and evidence names file and line"] = function(t)
		write(t, ENGLISH)
		local items, failed, result = audit(t)
		t.equal({ failed, result.error, items.R14.passed }, { "", false, false })
		t.equal(items.C3.evidence, "AGENTS.md:5: Run `make check`.")
	end,

	["each critical item fails for its own cause"] = function(t)
		local cases = {
			["C1 C2 C3"] = { "AGENTS.md", " \n" },
			["C2"] = { "AGENTS.md", ("\n"):rep(10) .. ENGLISH["AGENTS.md"] },
			["C3"] = { "AGENTS.md", "This project sells hats. Always verify your work." },
			["C4"] = { "uv.lock" },
			["C5 C6"] = { "PROGRESS.md" },
			["C6"] = { "PROGRESS.md", "Dear diary" },
		}
		for expected, change in cases do
			local files = table.clone(ENGLISH)
			files[change[1]] = change[2]
			write(t, files, expected)
			t.equal((select(2, audit(t, expected))), expected)
		end
	end,

	["a failed critical item holds its subsystem to 2"] = function(t)
		t.call("agent_discipline_init")
		t.equal(select(3, audit(t)).data.scores.state, 5)
		t.write("PROGRESS.md", "Next: everything")
		t.equal(select(3, audit(t)).data.scores.state, 2)
	end,

	["Chinese artifacts count like English ones"] = function(t)
		write(t, CHINESE)
		t.write(helpers.LOG, ORIGINAL_LOG)
		t.write(helpers.LIST, ORIGINAL_LIST)
		local items, failed = audit(t)
		t.equal(failed, "")
		for _, id in ("R2 R3 R4 R5 R7 R8 R11 R13 R15 R16 R17 R18 R20 R21"):split(" ") do
			t.equal({ id, items[id].passed }, { id, true })
		end
	end,

	["it runs nothing, and works with read-only permissions"] = function(t)
		write(t, ENGLISH)
		t.write("scripts/check.sh", "touch ran")
		helpers.start(t, "a", "touch ran")
		t.equal(audit(t).R19.passed, true)
		t.equal(t.ctx.fs.stat("ran"), nil)
		t.agent.set_permissions("read-only")
		t.contains(t.call("agent_discipline_audit"), "PASS: 6/6 critical")
	end,

	["it finds idle checks, an edited list, a corrupt log and a long snapshot"] = function(t)
		t.write("scripts/check.sh", "#!/bin/sh\necho ok\n")
		t.write("PROGRESS.md", `{("进"):rep(512)}\n{("x"):rep(513)}`)
		helpers.start(t, "a", "true")
		t.write(helpers.LIST, '{"features": []}')
		local items = audit(t)
		t.equal(items.R19.evidence, "scripts/check.sh checks nothing")
		t.equal(items.R21.evidence, "a has `true`")
		t.equal(items.R16.evidence, "feature_list.json differs from the log")
		t.equal(items.R26.evidence, "PROGRESS.md:2 has 513 characters")
		t.write(helpers.LOG, "oops")
		t.contains(audit(t).R15.evidence, "corrupt at line 1")
	end,

	["a lockfile counts in a part of the project, but not in what it has installed"] = function(t)
		t.write("node_modules/yarn.lock", "")
		t.equal(audit(t).C4.passed, false)
		t.write("web/yarn.lock", "")
		t.equal(audit(t).C4.evidence, "found web/yarn.lock")
	end,

	["a new list that git has saved with CRLF still matches"] = function(t)
		t.call("agent_discipline_init")
		t.write(helpers.LIST, (t.read(helpers.LIST):gsub("\n", "\r\n")))
		t.equal({ audit(t).R16.passed, helpers.listing(t).hand_kept }, { true })
	end,
}
