--!strict
-- Finds out how a repository is set up and checked, from its files alone.

local folders = require("../lib/folder")
local json = require("@wrench/json")
local regex = require("@wrench/regex")
local shell = require("@wrench/shell")
local tasks = require("./tasks")

export type Stack = { names: { string }, setup: { string }, static: { string }, tests: { string } }

local NODE_MANAGERS = {
	{ "pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile" },
	{ "yarn.lock", "yarn", "yarn install" },
	{ "bun.lock", "bun", "bun install" },
	{ "bun.lockb", "bun", "bun install" },
	{ "package-lock.json", "npm", "npm ci" },
}

local PYTHON_MANAGERS = {
	{ "uv.lock", "uv run ", "uv sync" },
	{ "poetry.lock", "poetry run ", "poetry install" },
	{ "Pipfile.lock", "pipenv run ", "pipenv sync --dev" },
	{ "requirements.txt", "", "python3 -m pip install -r requirements.txt" },
}

local PYTHON_SETTINGS =
	{ "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "requirements.txt", "requirements-dev.txt" }

-- Where one file settles the matter. Of those with the same name, the first that fits counts.
local SIMPLE_STACKS: { { name: string, files: { string }, setup: string?, static: string?, tests: string } } = {
	{
		name = "Rust",
		files = { "Cargo.toml" },
		setup = "cargo fetch",
		static = "cargo check --workspace --all-targets",
		tests = "cargo test --workspace",
	},
	{ name = "Go", files = { "go.mod" }, setup = "go mod download", static = "go vet ./...", tests = "go test ./..." },
	{ name = "Elixir", files = { "mix.exs" }, setup = "mix deps.get", static = "mix compile", tests = "mix test" },
	{ name = "Ruby", files = { ".rspec" }, setup = "bundle install", tests = "bundle exec rspec" },
	{ name = "Ruby", files = { "Rakefile" }, setup = "bundle install", tests = "bundle exec rake test" },
	{ name = "JVM", files = { "gradlew" }, tests = "./gradlew check" },
	{ name = "JVM", files = { "mvnw" }, tests = "./mvnw --batch-mode verify" },
	{ name = "JVM", files = { "pom.xml" }, tests = "mvn --batch-mode verify" },
	{ name = "JVM", files = { "build.gradle", "build.gradle.kts" }, tests = "gradle check" },
	{ name = "Swift", files = { "Package.swift" }, static = "swift build", tests = "swift test" },
	{ name = "Deno", files = { "deno.json", "deno.jsonc" }, static = "deno lint", tests = "deno test" },
	{
		name = "PHP",
		files = { "phpunit.xml", "phpunit.xml.dist" },
		setup = "composer install",
		tests = "vendor/bin/phpunit",
	},
}

local function add(list: { string }, item: string?)
	if item then
		table.insert(list, item)
	end
end

local function manager(folder: folders.Folder, known: { { string } }): (string?, string?)
	for _, row in known do
		if folder.find({ row[1] }) then
			return row[2], row[3]
		end
	end
	return nil, nil
end

local function detect_node(stack: Stack, folder: folders.Folder)
	local file = folder.read({ "package.json" })
	if not file then
		return
	end
	local ok, manifest = pcall(function()
		return json.decode(file.text)
	end)
	if not ok or type(manifest) ~= "table" then
		error(`invalid: {file.name} is not a JSON object, so no gate can be fitted to it; mend it first`, 0)
	end
	local scripts: any = if type(manifest.scripts) == "table" then manifest.scripts else {}
	local program, setup = manager(folder, NODE_MANAGERS)
	add(stack.names, "Node.js")
	add(stack.setup, setup or "npm install")
	for _, name in { "typecheck", "lint", "check", "build", "test" } do
		if tasks.script_checks(scripts, name, {}) then
			add(if name == "test" then stack.tests else stack.static, `{program or "npm"} run {name}`)
		end
	end
end

local function detect_python(stack: Stack, folder: folders.Folder, fs: Fs)
	local settings = ""
	for _, name in PYTHON_SETTINGS do
		local file = folder.read({ name })
		settings ..= if file then `{file.text}\n` else ""
	end
	local has_code = #fs.glob("*.py", { path = folder.root, limit = 1 }) > 0
	-- With no manifest, only tests in the usual places make it a Python project: many have a script or two.
	local test_folder = folder.find({ "tests", "test" })
	local pattern = if test_folder then `{test_folder}/**/*test*.py` else "test_*.py"
	local tests = fs.glob(pattern, { path = folder.root, limit = 1 })
	if not has_code or (settings == "" and #tests == 0) then
		return
	end

	local prefix, setup = manager(folder, PYTHON_MANAGERS)
	local run = `{prefix or ""}python3 -m`
	local function uses(tool: string, files: { string }): boolean
		return regex.test(`\\b{tool}\\b`, settings) or folder.find(files) ~= nil
	end
	add(stack.names, "Python")
	add(stack.setup, setup)
	add(stack.static, if uses("ruff", { "ruff.toml", ".ruff.toml" }) then `{run} ruff check .` else nil)
	add(stack.static, if uses("mypy", { "mypy.ini" }) then `{run} mypy .` else nil)

	-- unittest succeeds when it finds nothing, so it is chosen only where it will find a test case.
	local where = if test_folder then `{folder.root}/{test_folder}` else folder.root
	local finds_case = false
	for _, match in fs.grep([[^class .*TestCase]], { path = where, glob = "test*.py" }) do
		finds_case = finds_case or fs.resolve(match.path) == fs.resolve(`{where}/{string.match(match.path, "[^/]+$")}`)
	end
	if finds_case and not uses("pytest", { "pytest.ini", "conftest.py" }) then
		add(stack.tests, `{run} unittest discover -s {test_folder or "."}`)
	elseif #tests > 0 or uses("pytest", { "pytest.ini" }) then
		add(stack.tests, `{run} pytest`)
	end
end

--- A project's own targets know more than a guess from its language does.
local function detect_make(stack: Stack, folder: folders.Folder)
	local file = folder.read({ "GNUmakefile", "Makefile" })
	local function call(target: string): string?
		return if file and tasks.target_checks(file.text, target, {}) then `make {target}` else nil
	end
	local setup = call("setup")
	stack.setup = if setup then { setup } else stack.setup
	local static: { string } = {}
	local tests: { string } = {}
	add(static, call("lint"))
	add(tests, call("check"))
	add(tests, call("test"))
	if #static + #tests > 0 then
		add(stack.names, "Make")
		stack.static = if #static > 0 then static else stack.static
		stack.tests = if #tests > 0 then tests else stack.tests
	end
end

local function detect_in(folder: folders.Folder, fs: Fs): Stack
	local stack: Stack = { names = {}, setup = {}, static = {}, tests = {} }
	for _, kind in SIMPLE_STACKS do
		if not table.find(stack.names, kind.name) and folder.find(kind.files) then
			add(stack.names, kind.name)
			add(stack.setup, kind.setup)
			add(stack.static, kind.static)
			add(stack.tests, kind.tests)
		end
	end
	detect_node(stack, folder)
	detect_python(stack, folder, fs)
	detect_make(stack, folder)
	return stack
end

--- With no tests at the root, each folder that has some is a part of the project.
local function detect(folder: folders.Folder, fs: Fs): Stack
	local stack = detect_in(folder, fs)
	if #stack.tests > 0 then
		return stack
	end
	for _, name in folder.subprojects() do
		local part = detect_in(folders.open(fs, `{folder.root}/{name}`), fs)
		if #part.tests == 0 then
			continue
		end
		for _, kind in part.names do
			add(stack.names, if table.find(stack.names, kind) then nil else kind)
		end
		local function add_all(list: { string }, lines: { string })
			for _, line in lines do
				add(list, `sh -c {shell.quote(`cd {shell.quote(`./{name}`)} && {line}`)}`)
			end
		end
		add_all(stack.setup, part.setup)
		add_all(stack.static, part.static)
		add_all(stack.tests, part.tests)
	end
	return stack
end

return { detect = detect }
