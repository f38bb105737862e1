local fuzz = require("../fixtures/fuzz")
local parts = require("./parts")
local regex = require("@wrench/regex")
local rules = require("./rules")
local wildcard = require("../lib/wildcard")
local shell = require("@wrench/shell")

-- These lines are only judged, never run.
local SPELLINGS = { "touch x", "'touch' x", "to\\uch  x", "/bin/touch x", "A=1 touch x", 't"ou"ch -c x' }
local PREFIXES = { "env A=1", "env -u A", "nice -n 1", "timeout -k 1 5", "command", "xargs -n1", "nohup --", "time -p" }
local SYNTAX = {
	"cd . && %s",
	"cd .; %s",
	"cd .\n%s",
	"cd . | %s",
	"cd . & %s",
	"cd $( %s )",
	'cd "$( %s )"',
	"cd <( %s )",
	"( %s )",
	"{ %s; }",
	"if cd .; then %s; fi",
	"for a in b; do %s; done",
	"case a in a) %s;; esac",
	"f() { %s; }",
}
local RUNNERS = { "sh -c", "bash -ec", "eval", "watch -n 1", "flock f -c" }

local function buried(command)
	local line = command
	for _ = 1, math.random(4) do
		local prefix = fuzz.pick({ "", `{fuzz.pick(PREFIXES)} ` })
		local runner = if prefix == "" then fuzz.pick(RUNNERS) else `{prefix}sh -c`
		line = fuzz.pick({ string.format(fuzz.pick(SYNTAX), line), `{runner} {shell.quote(line)}` })
	end
	return line
end

local function book(lists)
	local all = { allow = {}, ask = {}, deny = {} }
	for kind, source in lists do
		all[kind] = { rules.parse(source) }
	end
	return all
end

return {
	["a denied command is denied however deep it lies, and no allow for its neighbours covers it"] = function(t)
		local all = book({ deny = "bash(touch *)", allow = "bash(cd *)" })
		fuzz.run(t, 150, function()
			local line = buried(fuzz.pick(SPELLINGS))
			local found = parts.of_line(t.ctx, line)
			t.equal({ line, (rules.objection(t.ctx, all, "bash", found) or {}).kind }, { line, "deny" })
			assert(not rules.allow_all(t.ctx, all, "bash", found), line)
		end)
	end,

	["a redirect is a write however deep it lies"] = function(t)
		local all = book({ deny = "write(secret)" })
		fuzz.run(t, 100, function()
			local line =
				buried(`cd .{fuzz.pick({ " >", ">>", " 2>", " &>", " >|" })}{fuzz.pick({ "secret", " 'sec'ret" })}`)
			t.equal(
				{ line, (rules.objection(t.ctx, all, "bash", parts.of_line(t.ctx, line)) or {}).kind },
				{ line, "deny" }
			)
		end)
	end,

	["any line is judged, and one that cannot be parsed is never allowed"] = function(t)
		local all = book({ allow = "bash(*)", ask = "bash(touch *)" })
		local pieces =
			string.split("env |sh |-c |-o |-- |find |-exec |su |cd |eval |a|=| |'|\"|$(|)|`|>|<<|;|\n|\\|{}|é|~", "|")
		fuzz.run(t, 300, function()
			local line = fuzz.text(pieces, 10)
			local found = parts.of_line(t.ctx, line)
			local objection, allowed =
				rules.objection(t.ctx, all, "bash", found), rules.allow_all(t.ctx, all, "bash", found)
			assert(shell.parse(line) or (objection and not allowed), line)
		end)
	end,

	["any rule is refused when it is read, or can judge every kind of call"] = function(t)
		local pieces =
			{ "a", "/", "*", "**", "?", "[", "]", "{", "}", ",", "\\", "~", ".", "..", " ", "(", ")", "é", "!" }
		local calls = {
			bash = parts.of_call(t.ctx, "bash", { command = "a > a/a" }, false),
			grep = parts.of_call(t.ctx, "grep", { path = "a/a" }, true),
			edit = parts.of_call(t.ctx, "edit", { path = "a" }, false),
			fetch = parts.of_call(t.ctx, "fetch", { url = "http://localhost/" }, true),
		}
		fuzz.run(t, 100, function()
			local source = `{fuzz.pick({ "bash", "read", "write", "grep", "fetch", "*" })}({fuzz.text(pieces, 5)})`
			local ok, rule = fuzz.attempt(rules.parse, source)
			for tool, found in if ok then calls else {} do
				t.equal(rules.parse(rule.source), rule)
				local all = { allow = { rule }, ask = {}, deny = { rule } }
				local judged, objection = pcall(rules.objection, t.ctx, all, tool, found)
				assert(judged, `{source}: {objection}`)
				assert(
					objection or not rules.allow_all(t.ctx, all, tool, found),
					`{source} allows what it does not deny`
				)
			end
		end)
	end,

	["a wildcard matches what its regular expression would"] = function(t)
		fuzz.run(t, 200, function()
			local pattern, subject = fuzz.text({ "a", "b", "*", "*", "." }, 5), fuzz.text({ "a", "a", "b", "." }, 5)
			local expression = `^{string.gsub(string.gsub(pattern, "%.", "[.]"), "%*", ".*")}$`
			t.equal({ pattern, wildcard(pattern, subject) }, { pattern, regex.test(expression, subject) })
		end)
	end,

	["the host of a URL is found whatever surrounds it"] = function(t)
		local pieces = { "a.test", "@", ":", "80", "%2f", "." }
		fuzz.run(t, 300, function()
			local url = fuzz.pick({ "http://", "HTTPS://", " http:", "http:\\\\" })
				.. fuzz.pick({ "", `{fuzz.text(pieces, 4)}@` })
				.. fuzz.pick({ "localhost", "LocalHost", "localhost." })
				.. fuzz.pick({ "", ":", ":80" })
				.. fuzz.pick({ "", fuzz.pick({ "/", "?", "#", "\\" }) .. fuzz.text(pieces, 4) })
			t.equal({ url, parts.of_address(url).forms }, { url, { "localhost" } })
		end)
	end,
}
