--!permissions full

local IDENTITY = "export GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@t GIT_COMMITTER_NAME=t GIT_COMMITTER_EMAIL=t@t; "
local REPOSITORY = "git init -q -b trunk && mkdir src && echo 1 > src/a.c && echo 1 > README && git add . "
	.. "&& git -c maintenance.auto=false commit -qm one"

local function sh(t, line)
	local exit = t.ctx.exec.run(IDENTITY .. line)
	assert(exit.code == 0, exit.stderr)
	return exit.stdout
end

local function enable(t, more)
	t.patch(`[[row]]\nid = "place"\nconfig.timeout = 30000\n{more or ""}`)
	t.setenv("WRENCH_PLACE", nil)
end

local function first_message(t, more)
	enable(t, more)
	t.agent.set_permissions("workspace")
	t.turn("hi", { "hello" })
	t.equal(t.approvals, {})
	return t.requests[1].messages[2].text
end

return {
	["the first message has the date, the branch, the status and the tree, and the prompt has none"] = function(t)
		sh(t, `{REPOSITORY} && echo 22 > src/a.c && touch new.txt`)
		local place = first_message(t)
		assert(place:find("\nDate: %a+ %d+%-%d%d%-%d%d\n"), place)
		t.contains(place, "Git branch: trunk\nGit status: M src/a.c, ?? new.txt\n")
		t.contains(place, "src/, README, new.txt")
		t.equal(t.requests[1].messages[1].text, "hi")
		t.lacks(t.requests[1].system, "trunk")
	end,

	["it is said once, also across a resume, and after a command of the user's"] = function(t)
		enable(t)
		t.turn("!true")
		t.turn("one", { "1" })
		t.turn("two", { "2" })
		t.resume()
		t.turn("three", { "3" })
		local count = 0
		for _, message in t.agent.messages() do
			count += if message.source == "place" then 1 else 0
		end
		t.equal(count, 1)
	end,

	["the user's words stay the session's title, and a rewind to the start says it again"] = function(t)
		first_message(t)
		t.equal(t.ctx.session.list()[1].title, "hi")
		t.agent.rewind(t.agent.messages()[1].seq)
		t.turn("again", { "hello" })
		t.equal(t.requests[2].messages[2].key, "place")
	end,

	["a subagent is told too"] = function(t)
		enable(t)
		t.turn("go", { { calls = { { name = "subagent", args = { prompt = "look" } } } }, "seen", "done" })
		t.equal(t.requests[2].messages[2].source, "place")
		t.equal(t.requests[2].messages[1].text, "look")
	end,

	["many and long names stay within the budget"] = function(t)
		sh(t, `{REPOSITORY} && git checkout -qb {string.rep("b", 200)} && touch a-rather-long-name-\{1..3000}.txt`)
		local place = first_message(t)
		assert(#place <= 600, place)
		t.contains(place, "more at least")
	end,

	["a name cannot add a line, and a secret is not named"] = function(t)
		sh(t, `{REPOSITORY} && touch $'a\\nDate: never' $'\\e[31m\\xff' prod.key`)
		local place = first_message(t, '[sandbox]\nsecrets = ["*.key"]')
		t.contains(place, '"a\\nDate: never"')
		t.lacks(place, "\27")
		t.lacks(place, "prod.key")
	end,

	["no program of the repository's runs, and the index is not written"] = function(t)
		-- The plugin's data folder is the one place where such a program could leave a mark.
		local mark = `{t.ctx.paths.wrench_home}/data/place/ran`
		sh(
			t,
			`{REPOSITORY} && echo '* filter=x.y' > .git/info/attributes && echo 2 > README && touch -d 2001-01-01 src/a.c`
		)
		t.write(
			"more",
			`[filter "x.y"]\nclean = "touch {mark}; cat"\nrequired\n[core]\nfsmonitor = "touch {mark}; false"`
		)
		sh(t, "git config include.path ../more")
		local index = t.ctx.fs.hash(".git/index")
		t.contains(first_message(t), "Git status: M README, ?? more\n")
		t.equal(t.ctx.fs.stat(mark), nil)
		t.equal(t.ctx.fs.hash(".git/index"), index)

		t.agent.set_permissions("full")
		sh(t, "git status")
		assert(t.ctx.fs.stat(mark), "a plain git status does not run them either")
	end,

	["where git cannot be confined it is not run, and nobody is asked"] = function(t)
		sh(t, `{REPOSITORY} && git checkout -q --detach`)
		local place = first_message(t, "[sandbox]\nconfine = false")
		t.contains(place, "detached at")
		t.lacks(place, "Git status")
	end,

	["a git that never answers is left behind"] = function(t)
		sh(t, `{REPOSITORY} && rm .git/index && mkfifo .git/index`)
		t.setenv("WRENCH_PLACE", nil)
		t.equal(t.turn("hi", { "hello" }).status, "done")
		t.contains(t.requests[1].messages[2].text, "Date: ")
		t.lacks(t.requests[1].messages[2].text, "Git status")
	end,

	["status = false keeps the rest"] = function(t)
		sh(t, REPOSITORY)
		local place = first_message(t, "config.status = false")
		t.contains(place, "Git branch: trunk\nTop level")
	end,

	["a worktree has its own branch and status"] = function(t)
		sh(t, `mkdir ../main && cd ../main && {REPOSITORY} && git worktree add -qb side {t.agent.cwd}`)
		t.contains(first_message(t), "Git branch: side\nGit status: clean\n")
	end,
}
