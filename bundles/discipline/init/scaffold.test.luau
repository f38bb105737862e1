local helpers = require("../fixtures/helpers")
local json = require("@wrench/json")

local OWN_LOG = require("../fixtures/log-v1.txt")
local OWN_LIST = require("../fixtures/list-v1.txt")

local GATE = "scripts/check.sh"
local CASE = "import unittest\nclass T(unittest.TestCase):\n    pass\n"

local function package(scripts)
	return json.encode({ scripts = scripts })
end

--- The commands of the gate that init writes for these files.
local function gate(t, folder, files)
	t.ctx.fs.mkdir(folder)
	for name, content in files do
		t.write(`{folder}/{name}`, content)
	end
	t.call("agent_discipline_init", { path = folder })
	local commands = {}
	for command in t.read(`{folder}/{GATE}`):gmatch('\nstep "[^"]+" ([^\n]+)') do
		table.insert(commands, command)
	end
	return table.concat(commands, "; ")
end

return {
	["it makes each artifact, with no placeholder left, and a second run changes nothing"] = function(t)
		t.write("Cargo.toml", "")
		t.write("README.md", "# Shop\r\n\r\n![badge](x)\r\n\r\nSells {{name}} at 100%1\r\nof the price.\r\n")
		local _, first = t.call("agent_discipline_init")
		t.equal(first.created, {
			"feature_list.json",
			"AGENTS.md",
			"PROGRESS.md",
			"session-handoff.md",
			"naming-registry.md",
			"clean-state-checklist.md",
			"evaluator-rubric.md",
			GATE,
		})
		t.contains(t.read("AGENTS.md"), "built with Rust. Sells {{name}} at 100%1 of the price.\n")
		for _, name in first.created do
			t.lacks(t.read(name):gsub("Sells {{name}}", ""), "{{")
		end
		t.write("PROGRESS.md", "mine")
		local _, second = t.call("agent_discipline_init")
		t.equal({ second.created, second.skipped, t.read("PROGRESS.md") }, { {}, first.created, "mine" })
	end,

	["an artifact under another name is skipped, and the others point to it"] = function(t)
		t.write("CLAUDE.md", "mine")
		t.write("progress.md", "mine")
		t.write("feature-list.json", '[{"id": "a", "status": "done"}]')
		local _, data = t.call("agent_discipline_init")
		t.equal(data.skipped, { "feature-list.json", "CLAUDE.md", "progress.md" })
		t.contains(t.read("clean-state-checklist.md"), "`progress.md`")
		t.equal(t.ctx.fs.stat(helpers.LIST), nil)
	end,

	["the gate fits the stack"] = function(t)
		local cases = {
			["cargo check --workspace --all-targets; cargo test --workspace"] = { ["Cargo.toml"] = "" },
			["go vet ./...; go test ./..."] = { ["go.mod"] = "module a" },
			["pnpm run lint; pnpm run test"] = {
				["package.json"] = "\u{FEFF}" .. package({ lint = "eslint .", test = "vitest run" }),
				["pnpm-lock.yaml"] = "",
			},
			["uv run python3 -m ruff check .; uv run python3 -m pytest"] = {
				["pyproject.toml"] = "[tool.ruff]",
				["uv.lock"] = "",
				["tests/test_a.py"] = "def test_a(): pass",
			},
			["python3 -m unittest discover -s tests"] = { ["tests/test_a.py"] = CASE },
			["python3 -m unittest discover -s ."] = { ["test_a.py"] = CASE },
			["go vet ./...; make test"] = { ["go.mod"] = "", Makefile = "test:\r\n\tgo test -race ./...\r\n" },
			["make check"] = { Makefile = "check: check unit # all\nunit: ; ./run\n" },
			["npm run test"] = { ["package.json"] = package({ test = "npm run unit", unit = "node --test" }) },
			["deno lint; deno test"] = { ["deno.json"] = "{}" },
			["vendor/bin/phpunit"] = { ["phpunit.xml.dist"] = "" },
			["mvn --batch-mode verify"] = { ["pom.xml"] = "", ["tools/release.py"] = "" },
		}
		local count = 0
		for expected, files in cases do
			count += 1
			t.equal(gate(t, `project {count}`, files), expected)
		end
	end,

	["with no real check to call, the gate fails and says what to add"] = function(t)
		local cases = {
			empty = {},
			stock = { ["package.json"] = package({ test = 'echo "Error: no test specified" && exit 1' }) },
			idle = { ["package.json"] = package({ test = "echo ok", lint = "eslint . || true" }) },
			make = { Makefile = "test:\n\t@echo ok\ncheck:\n\t-./run\n" },
			continued = { Makefile = "test:\n\t./run \\\n\t|| true\n" },
			chain = { Makefile = "check: test\ntest:\n\t@echo ok\n" },
			relay = { ["package.json"] = package({ test = "npm run unit", unit = "exit 0" }) },
			python = { ["requirements.txt"] = "", ["app.py"] = "" },
		}
		for name, files in cases do
			t.equal({ name, gate(t, name, files) }, { name, "" })
			helpers.refused(t, "bash", { command = `bash {name}/{GATE}` }, "No check is set up yet")
		end
	end,

	["a bad folder or manifest is named, and nothing is written"] = function(t)
		helpers.refused(t, "agent_discipline_init", { path = "nowhere" }, "not_found:")
		t.write("package.json", "{ oops")
		helpers.refused(t, "agent_discipline_init", {}, "package.json is not a JSON object")
		t.equal(#t.ctx.fs.list("."), 1)
	end,

	["a missing list is made from the log, unless that is corrupt"] = function(t)
		t.write(helpers.LOG, "oops\n")
		t.contains(t.call("agent_discipline_init"), "corrupt at line 1")
		t.equal(t.ctx.fs.stat(helpers.LIST), nil)
		t.write(helpers.LOG, OWN_LOG)
		t.call("agent_discipline_init")
		t.equal(t.read(helpers.LIST), OWN_LIST)
	end,

	["where the parts of a project have the tests, the gate runs those of each"] = function(t)
		t.write("api/Makefile", "test:\n\ttest -f ready\n")
		t.write("Ana's web/Makefile", "test:\n\ttest -f ready\n")
		t.write("vendor/Makefile", "test:\n\tfalse\n")
		t.contains(t.call("agent_discipline_init"), "Stack: Make\n")
		for _, part in { "Ana's web", "api" } do
			helpers.refused(t, "bash", { command = `bash {GATE}` }, "FAILED (tests)")
			t.write(`{part}/ready`, "")
		end
		t.contains(t.call("bash", { command = `bash {GATE}` }), "api")
	end,
}
