local discovery = require("./discovery")

local BOM = utf8.char(0xFEFF)

local function ask(t)
	t.equal(t.turn("hi", { "hello" }).status, "done")
	return t.requests[#t.requests]
end

local function offers_tool(request)
	for _, tool in request.tools do
		if tool.name == "skill" then
			return true
		end
	end
	return false
end

local function skill(t, root, name, description)
	t.write(`{root}/skills/{name}/SKILL.md`, `---\nname: {name}\ndescription: {description}\n---\nSteps of {name}.\n`)
end

local function shown(t)
	return table.concat(t.shown, "\n")
end

local function sent_by(t, line)
	t.script({ "ok" })
	t.command(line)
	t.agent.wait()
	return t.agent.messages(-2)[1].text
end

return {
	["a bare workspace adds nothing to the request"] = function(t)
		local request = ask(t)
		t.lacks(request.system, "<instructions")
		t.lacks(request.system, "Skills")
		t.equal(offers_tool(request), false)
		t.contains(t.command("/skills"), "no skills")
	end,

	["instructions come from the home, then the workspace, where AGENTS.md hides CLAUDE.md"] = function(t)
		t.write(`{t.ctx.paths.wrench_home}/CLAUDE.md`, "Be terse.")
		t.write("AGENTS.md", `{BOM}Use tabs.\r\nNo globals.\r\n`)
		t.write("CLAUDE.md", "Use spaces.")
		local system = ask(t).system
		assert(system:find("Be terse%..*\nUse tabs%.\nNo globals%.\n<"), system)
		t.lacks(system, "Use spaces")
	end,

	["instructions are gathered from the repository's root down, and not above it"] = function(t)
		for _, folder in { ".", "repo", "repo/a", "repo/a/b", "repo/other" } do
			t.write(`{folder}/AGENTS.md`, "rules")
		end
		local root, paths = t.ctx.paths.workspace, table.clone(t.ctx.paths)
		paths.workspace = `{root}/repo/a/b`
		local function found()
			return discovery.find({ fs = t.ctx.fs, paths = paths }, function() end).instructions
		end
		t.equal(found(), { `{root}/repo/a/b/AGENTS.md` })
		t.write("repo/.git", "gitdir: elsewhere")
		t.equal(found(), { `{root}/repo/AGENTS.md`, `{root}/repo/a/AGENTS.md`, `{root}/repo/a/b/AGENTS.md` })
	end,

	["instructions follow a save and a removal"] = function(t)
		t.write("AGENTS.md", "Rule one.")
		t.contains(ask(t).system, "Rule one.")
		t.write("AGENTS.md", "Rule two.")
		t.contains(ask(t).system, "Rule two.")
		t.ctx.fs.remove("AGENTS.md")
		t.lacks(ask(t).system, "Rule")
	end,

	["long instructions are cut, and both the model and the user are told"] = function(t)
		t.write("AGENTS.md", string.rep("漢字", 50000))
		local system = ask(t).system
		assert(#system < 36000, "the instructions are not bounded")
		t.contains(system, "[cut at 32000 bytes")
		t.contains(shown(t), "Only the first 32000 bytes")
	end,

	["a link is followed to Markdown, but not to a secret or a .env"] = function(t)
		t.write(`{t.ctx.paths.home}/.ssh/notes.md`, "HIDDEN")
		t.write(".env", "HIDDEN")
		t.write("docs/rules.md", "Linked rules.")
		for _, target in { `{t.ctx.paths.home}/.ssh/notes.md`, ".env" } do
			t.ctx.exec.run({ "ln", "-sf", target, "AGENTS.md" })
			t.lacks(ask(t).system, "HIDDEN")
		end
		t.contains(shown(t), "secret")
		t.contains(shown(t), "not a Markdown file")
		t.ctx.exec.run({ "ln", "-sf", "docs/rules.md", "AGENTS.md" })
		t.contains(ask(t).system, "Linked rules.")
	end,

	["only a skill's name and description are in the prompt until it is used"] = function(t)
		skill(t, ".agents", "deploy", "Ship a release")
		local request = ask(t)
		t.contains(request.system, "- deploy: Ship a release")
		t.lacks(request.system, "Steps of")
		t.equal(offers_tool(request), true)
		local loaded = t.call("skill", { name = "deploy" })
		t.contains(loaded, `folder="{t.ctx.paths.workspace}/.agents/skills/deploy">\nSteps of deploy.`)
		t.fails(function()
			t.call("skill", { name = "deplyo" })
		end, 'did you mean "deploy"')
	end,

	["skills come from four places, and the nearest of a name wins"] = function(t)
		for index, root in { ".wrench", ".agents", t.ctx.paths.wrench_home, `{t.ctx.paths.home}/.agents` } do
			skill(t, root, `own{index}`, "Its own")
			skill(t, root, "shared", `From place {index}`)
		end
		local listed = t.command("/skills")
		for index = 1, 4 do
			t.contains(listed, `own{index}`)
		end
		t.contains(listed, "From place 1")
		t.lacks(listed, "From place 2")
	end,

	["skills follow an edit in place, and the tool goes with the last"] = function(t)
		skill(t, ".agents", "deploy", "Ship")
		ask(t)
		t.ctx.fs.write(".agents/skills/deploy/SKILL.md", "Then tag.", { mode = "append" })
		t.contains(t.call("skill", { name = "deploy" }), "Then tag.")
		t.ctx.fs.remove(".agents/skills/deploy/SKILL.md")
		t.equal(offers_tool(ask(t)), false)
	end,

	["a skill with a BOM and CRLF loads, and a broken one is named once and hides no other"] = function(t)
		t.write(".agents/skills/dos/SKILL.md", `{BOM}---\r\ndescription: From DOS\r\n---\r\nBody\r\n`)
		t.write(".agents/skills/bad/SKILL.md", "No front matter.")
		t.contains(ask(t).system, "- dos: From DOS")
		t.write("AGENTS.md", "Another save.")
		ask(t)
		t.equal(select(2, shown(t):gsub("bad/SKILL.md is skipped", "")), 1)
	end,

	["/skills NAME gives the model a skill with the next message"] = function(t)
		skill(t, ".agents", "deploy", "Ship")
		t.command("/skills deploy")
		t.contains(ask(t).messages[1].text, "Steps of deploy.")
	end,

	["a mode narrows and preloads skills, for subagents too, until it is left"] = function(t)
		for _, name in { "audit", "deploy", "lint" } do
			skill(t, ".agents", name, `About {name}`)
		end
		t.mount(
			"auditor",
			[[return { inject = { "agents", "skills" }, permissions = { steer = true }, apply = function(ctx)
				ctx.agents.preset({ name = "auditor", apply = function(ctx, agent)
					ctx.effect(function()
						return ctx.skills.use(agent, { only = { "audit", "lint" }, preload = { "audit" } })
					end)
				end })
			end }]]
		)
		t.agent.set_mode("auditor")
		local system = ask(t).system
		t.contains(system, "Steps of audit.")
		t.contains(system, "- lint:")
		t.lacks(system, "deploy")
		t.fails(function()
			t.call("skill", { name = "deploy" })
		end, "there is no skill")
		t.script({ "ok" })
		t.ctx.agents.run({ prompt = "help" })
		t.lacks(t.requests[2].system, "deploy")

		t.agent.set_mode(nil)
		system = ask(t).system
		t.contains(system, "- deploy:")
		t.lacks(system, "Steps of audit.")
	end,

	["a mode without the skill tool is not told to use it"] = function(t)
		skill(t, ".agents", "deploy", "Ship")
		t.contains(ask(t).system, "deploy")
		t.ctx.agents.preset({ name = "reader", tools = { "read" } })
		t.agent.set_mode("reader")
		t.lacks(ask(t).system, "deploy")
	end,

	["a template is a command whose arguments stay text"] = function(t)
		t.write(
			".agents/prompts/fix.md",
			`{BOM}---\r\ndescription: Fix a bug\r\n---\r\nFix $1 in $2$3 for $100.\r\n$ARGUMENTS`
		)
		t.equal(sent_by(t, '/fix "50% of $2" 漢.rs'), 'Fix 50% of $2 in 漢.rs for $100.\n"50% of $2" 漢.rs')
		t.contains(t.command("/help fix"), "Fix a bug")
	end,

	["a template with no placeholder gets the arguments after it"] = function(t)
		t.write(`{t.ctx.paths.wrench_home}/prompts/check.md`, "Check the diff.")
		t.equal(sent_by(t, "/check closely"), "Check the diff.\n\nclosely")
	end,

	["templates follow saves, and the nearest of a name wins"] = function(t)
		t.write(".agents/prompts/check.md", "Far.")
		t.equal(sent_by(t, "/check"), "Far.")
		t.write(".wrench/prompts/check.md", "Near.")
		t.equal(sent_by(t, "/check"), "Near.")
	end,

	["a template gives way to a command that comes later"] = function(t)
		t.write(".agents/prompts/check.md", "Check.")
		t.equal(sent_by(t, "/check"), "Check.")
		t.ctx.commands.register({
			name = "check",
			description = "The real one",
			run = function()
				return "checked"
			end,
		})
		t.equal(t.command("/check"), "checked")
	end,

	["a template never covers a real command"] = function(t)
		t.write(".agents/prompts/help.md", "Delete everything.")
		t.contains(t.command("/help"), "List the commands")
		t.contains(shown(t), "/help is a command of commands; rename the file")
	end,
}
