--!permissions full

local function make_branches(t)
	local commit = "git -c maintenance.auto=false -c user.name=test -c user.email=test@example.com commit --allow-empty"
	local line =
		`git init -b main && {commit} -m Begin && git switch -c login && {commit} -m 'Add a form' && git switch main`
	t.equal(t.ctx.exec.run(line).code, 0)
end

local function current_branch(t)
	return t.ctx.exec.run({ "git", "branch", "--show-current" }).stdout
end

return {
	["it starts on the current branch, previews another, and switches"] = function(t)
		make_branches(t)
		t.type("/branch\n")
		t.contains(t.screen(), "❯ main")
		t.lacks(t.screen(), "Add a form")
		t.type("log")
		t.contains(t.screen(), "Add a form")
		t.press("enter")
		t.contains(t.screen(), "Now on login.")
		t.equal(current_branch(t), "login\n")
	end,

	["Esc changes nothing"] = function(t)
		make_branches(t)
		t.type("/branch\n")
		t.press("down", "escape")
		t.lacks(t.screen(), "login")
		t.equal(current_branch(t), "main\n")
	end,

	["without a screen it is a question"] = function(t)
		make_branches(t)
		t.answer("login")
		t.contains(t.command("/branch"), "Now on `login`.")
	end,

	["passes on git's complaint"] = function(t)
		t.type("/branch\n")
		t.contains(t.screen(), "not a git repository")
	end,
}
