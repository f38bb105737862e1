--!strict
-- What the audit looks for. An id that starts with C is critical. Patterns hold English, then Chinese.

local content_probes = require("./content_probes")
local folders = require("../lib/folder")
local probes = require("./probes")

local either = probes.either
local exists = probes.exists
local has_content = probes.has_content
local says = probes.says

local ARTIFACTS = folders.ARTIFACTS
local ENTRY = ARTIFACTS.entry
local PROGRESS = ARTIFACTS.progress

local INIT = "run agent_discipline_init"

local function words(line: string): { string }
	return string.split(line, " ")
end

local LOCKFILES = words(
	"package-lock.json Cargo.lock uv.lock yarn.lock pnpm-lock.yaml bun.lock bun.lockb deno.lock mix.lock Pipfile.lock "
		.. "poetry.lock pdm.lock pylock.toml requirements.txt go.sum Gemfile.lock composer.lock gradle.lockfile "
		.. "packages.lock.json Package.resolved pubspec.lock flake.lock"
)
local PINS = words(
	".tool-versions .nvmrc .python-version .node-version .ruby-version .java-version rust-toolchain.toml "
		.. "rust-toolchain mise.toml .mise.toml global.json flake.nix Dockerfile .devcontainer"
)
local MANIFESTS = words("package.json Cargo.toml pyproject.toml go.mod")
local RUNNERS =
	words("Makefile justfile Taskfile.yml package.json Cargo.toml noxfile.py tox.ini mix.exs gradlew scripts")
local SETTINGS = words(".wrench/config.toml .claude/settings.json .mcp.json .codex/config.toml .cursor/mcp.json")
local PIPELINES = words(".github/workflows .gitlab-ci.yml .ci .circleci .buildkite Jenkinsfile azure-pipelines.yml")

local DESCRIPTION = [[\b(project|system|service|app|application|library|what|overview|this (is|repo\w*|tool)|is an?)\b]]
	.. "|项目|系统|服务|应用|仓库|概[述览]|简介|是一[个款套]"
local COMMAND = [[\b(make|just|npm|pnpm|yarn|bun|deno|mix|cargo|go|dotnet|swift|mvnw?|gradlew?|rake)( run)? ]]
	.. [[(check|test|verify)\b|\b(pytest|unittest|rspec|ctest|tox)\b|\b(check|test|verify)\.sh\b]]
	.. [[|(\bverif(y|ication)\b|验证)(.*`[^`\n]+`|.*\n+(```|    \S|.*`[^`\n]+`))]]
local STATE =
	[[last commit|current (verified )?(state|status)|commit hash|test results|当前.{0,6}状态|最[近新后].{0,4}提交|测试结果]]

export type Check = { id: string, subsystem: string, title: string, probe: probes.Probe, fix: string }

local checks: { Check } = {}
local subsystem = ""

local function check(id: string, title: string, probe: probes.Probe, fix: string)
	table.insert(checks, { id = id, subsystem = subsystem, title = title, probe = probe, fix = fix })
end

subsystem = "instructions"
check("C1", "An entry file is at the root", has_content(ENTRY), `write AGENTS.md, or {INIT}`)
check(
	"C2",
	"Its first 10 lines say what the system is",
	says(ENTRY, DESCRIPTION, 10),
	'open it with "This project is ..."'
)
check("R1", "It has at most 200 lines", content_probes.entry_is_short, "move detail into docs/, and link to it")
check(
	"R2",
	"It states hard constraints",
	says(ENTRY, [[\b(must|never|constraints?)\b|必须|禁止|不得|约束]]),
	"list what must never happen, each with its reason"
)
check(
	"R3",
	"It names the state files",
	says(ENTRY, [[progress\.md|feature[_-]list|features\.json]]),
	"point to PROGRESS.md and feature_list.json"
)
check(
	"R4",
	"It limits work to one feature",
	says(ENTRY, [[\bWIP\s*=\s*1|\b(one|single) (active )?(feature|task)|一次只|同一时[间刻].{0,12}一个]]),
	"say that one feature is in progress at a time"
)
check(
	"R5",
	"It keeps docs in step with code",
	says(
		ENTRY,
		[[\b(docs|documentation)\b.*\b(commit|code|sync)|\bupdate.*\b(docs|documentation)\b|文档.*(同步|更新)|(同步|更新).*文档]]
	),
	"say that docs change in the same commit as code"
)
check("R6", "Names are registered", has_content(ARTIFACTS.registry), INIT)

subsystem = "tools"
check(
	"R7",
	"The agent's tools are described or scoped",
	either(exists(SETTINGS), says(ENTRY, [[^#+ .*(\b(tools?|MCP|integrations?|permissions?)\b|工具|权限)]])),
	"add a Tools section to the entry file, or rules to .wrench/config.toml"
)
check(
	"R8",
	"Common commands are listed",
	says(ENTRY, [[^#+ .*(\b(commands?|build|usage|checks?)\b|命令)]]),
	"add a Commands section to the entry file"
)
check("R9", "Tasks have a runner", exists(RUNNERS), "add a Makefile, or scripts/")

subsystem = "environment"
check(
	"C4",
	"Dependencies are locked",
	either(exists(LOCKFILES), either(probes.exists_in_subproject(LOCKFILES), content_probes.needs_no_lockfile)),
	"commit your package manager's lockfile"
)
check(
	"R10",
	"The runtime is pinned",
	either(exists(PINS), says(MANIFESTS, [["engines"|^rust-version|^requires-python|^go \d]])),
	"add .tool-versions, or state the version in the manifest"
)
check(
	"R11",
	"Set-up is described",
	says(ENTRY, [[\b(set ?up|install|bootstrap)\b|安装|初始化|启动]]),
	"put the set-up command in the entry file"
)
check("R12", "The work is under version control", exists(words(".git .jj .hg .gitignore")), "run git init")

subsystem = "state"
check("C5", "A progress log is at the root", has_content(PROGRESS), `write PROGRESS.md, or {INIT}`)
check(
	"C6",
	"It records the current state",
	says(PROGRESS, STATE),
	'add "Current state", with the last commit and test results'
)
check("R13", "It gives the next steps", says(PROGRESS, [[\bnext\b|下一步|后续]]), 'add "Next steps"')
check("R14", "There is a handoff", has_content(ARTIFACTS.handoff), INIT)
check(
	"R15",
	"The feature list is sound",
	content_probes.features_are_valid,
	`{INIT}; for a corrupt log, /features repair`
)
check(
	"R16",
	"It matches its log",
	content_probes.list_matches_log,
	"/features repair rewrites it; update_feature imports a hand-kept one"
)
check(
	"R17",
	"Sessions have a start routine",
	says(
		ENTRY,
		[[\bstart(ing)? (of )?(a |each |every )?(session|work)|session start|clock[ -]in|开工|会话开始|开始(会话|工作)]]
	),
	"say what to read and run first"
)
check(
	"R18",
	"Sessions have an end routine",
	says(
		ENTRY,
		[[\bend(ing)? (of )?(a |each |every )?session|session end|clock[ -]out|收工|收尾|会话结束|结束会话]]
	),
	"say what to update before stopping"
)
check(
	"R26",
	"The progress log and handoff are small",
	content_probes.snapshots_are_small,
	"overwrite them, within 6,144 bytes and 512 characters a line"
)

subsystem = "feedback"
check(
	"C3",
	"The entry file names a verification command",
	says(ENTRY, COMMAND),
	"name the command that checks everything, such as `make check`"
)
check(
	"R19",
	"One gate runs the checks",
	either(content_probes.gate_checks_something, says({ "Makefile", "justfile" }, "^(check|test) *:")),
	"put the project's lint and test commands in scripts/check.sh"
)
check(
	"R20",
	"Done is defined",
	says(ENTRY, [[definition of done|\bdone (means|when)|完成的?(定义|标准)]]),
	"say that done means verified, with evidence"
)
check(
	"R21",
	"Each feature has a command that can fail",
	content_probes.features_can_fail,
	"set its verification with update_feature"
)
check("R22", "There is a clean-state checklist", has_content(ARTIFACTS.checklist), INIT)
check("R23", "There is a rubric", has_content(ARTIFACTS.rubric), INIT)
check("R24", "Checks run in CI", exists(PIPELINES), "run the gate on each push")

return checks
