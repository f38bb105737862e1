local analyse = require("./shell_line")

local PATHS = { workspace = "/w", home = "/h" }

local function runs(line, wanted)
	for _, command in (analyse(line, PATHS)) do
		if table.find(command.forms, wanted) then
			return true
		end
	end
	return false
end

local function is_unsure(line)
	for _, command in (analyse(line, PATHS)) do
		if command.unsure then
			return true
		end
	end
	return false
end

local function failing(lines, check)
	local failed = {}
	for _, line in lines do
		if not check(line) then
			table.insert(failed, line)
		end
	end
	return failed
end

local function writes(line)
	return select(2, analyse(line, PATHS))
end

return {
	["a command is found in any syntax"] = function(t)
		local lines = {
			"true && touch m",
			"false || touch m",
			"true; touch m",
			"true\ntouch m",
			"true | touch m",
			"true & touch m",
			"echo $(touch m)",
			"echo `touch m`",
			'echo "${x:-$(touch m)}"',
			"cat <(touch m)",
			"cat <<END\n$(touch m)\nEND",
			"x=$(touch m)",
			"export x=$(touch m)",
			"(touch m)",
			"{ touch m; }",
			"! touch m",
			"if true; then touch m; fi",
			"for x in 1; do touch m; done",
			"case a in a) touch m;; esac",
			"f() { touch m; }",
			"[[ -n $(touch m) ]]",
			"A=1 touch m",
			">/dev/null touch m",
			"touch >/dev/null m",
			"touch   m",
			"touch \\\n m",
			"tou\\\nch m",
			"'touch' \"m\"",
			"t\\ou''ch m",
			"/usr/bin/touch m",
			"./touch m",
		}
		t.equal(
			failing(lines, function(line)
				return runs(line, "touch m")
			end),
			{}
		)
	end,

	["a command is found inside any wrapper"] = function(t)
		local lines = {
			"env touch m",
			"/usr/bin/env -i -u X A=1 touch m",
			"env -S 'touch m'",
			"sudo -nu root -- touch m",
			"sudo --user=root touch m",
			"sudo --new-option value touch m",
			"xargs -n1 -I {} touch m",
			"timeout -s KILL 5 touch m",
			"nohup nice -n 5 stdbuf -oL setsid touch m",
			"nice -5 touch m",
			"time -p touch m",
			"command touch m",
			"builtin exec -a name touch m",
			"find . -exec true ';' -execdir touch m \\;",
			"sh -c 'touch m'",
			"bash -o pipefail -lc 'true; touch m'",
			"bash -c -- 'touch m'",
			[[sh -c "env bash -c 'touch m'"]],
			"eval touch m",
			"eval 'true;' touch m",
			"trap 'touch m' EXIT",
			"watch -n 1 touch m",
			"flock lock touch m",
			"su -c 'touch m'",
			"alias t='touch m'",
			"coproc touch m",
		}
		t.equal(
			failing(lines, function(line)
				return runs(line, "touch m")
			end),
			{}
		)
	end,

	["options before a subcommand do not hide it"] = function(t)
		t.equal(runs("git -C . --no-pager -c a=b push origin", "git push origin"), true)
		t.equal(runs("git log push", "git push"), false)
	end,

	["text that only looks like a command is none, and leaves no doubt"] = function(t)
		local lines = {
			"echo touch m",
			"echo 'a; touch m'",
			"echo '$(touch m)'",
			"true # ; touch m",
			"cat <<'END'\n$(touch m)\nEND",
			"command -v touch m",
			"timeout 5 echo touch m",
			"bash script.sh touch m",
			"find . -name touch",
		}
		t.equal(
			failing(lines, function(line)
				return not runs(line, "touch m") and not is_unsure(line)
			end),
			{}
		)
	end,

	["what is known only at run time is unsure"] = function(t)
		local lines = {
			"$x m",
			"$(echo touch) m",
			"/usr/bin/tou?h m",
			"{touch,m}",
			'sh -c "$x"',
			"echo 'touch m' | sh",
			"bash <<< 'touch m'",
			"source /dev/stdin",
			"echo m | xargs touch",
			"find . -exec {} m \\;",
			"echo 'unclosed",
			"sh -c 'if'",
			string.rep("env ", 50) .. "touch m",
		}
		t.equal(failing(lines, is_unsure), {})
	end,

	["every way to redirect into a file is a write"] = function(t)
		local lines = { "a >f", "a >>f", "a 2>f", "a &>f", "a >|f", "a >&f", ">f", "{ a; } >f", "sh -c 'a >f'" }
		t.equal(
			failing(lines, function(line)
				local found = writes(line)
				return #found >= 1 and found[1].path == "/w/f"
			end),
			{}
		)
		t.equal(writes("a >/dev/null 2>&1 <f >&2 3>&-"), {})
	end,

	["a redirect after cd, or to a variable, is unsure"] = function(t)
		t.equal(writes("cd sub && a >f"), { { path = "/w/f", unsure = true }, { path = "/w/sub/f", unsure = true } })
		t.equal(writes("cd sub && a >/x"), { { path = "/x", unsure = false } })
		t.equal(writes("a >~/f")[1].path, "/h/f")
		t.equal(writes('a >"$f"')[1].unsure, true)
		t.equal(writes("a >f; echo 'unclosed")[1].unsure, true)
	end,

	["an assignment does not hide the command in a script whose runner is not followed"] = function(t)
		t.equal(runs("flock f -c 'A=1 touch x'", "touch x"), true)
	end,
}
