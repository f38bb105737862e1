local function glob(t)
	return (pcall(t.call, "glob", { pattern = "*" }))
end

return {
	["/permissions switches among the three modes"] = function(t)
		for _, mode in { "read-only", "full", "workspace" } do
			t.contains(t.command(`/permissions {mode}`), `**{mode}**`)
			t.equal(t.agent.permissions, mode)
		end
	end,

	["an added rule holds at once, is saved, and can be removed"] = function(t)
		t.equal(glob(t), true)
		t.command("/permissions deny glob")
		t.equal(glob(t), false)
		t.ctx.plugins.reload("permissions")
		t.equal(glob(t), false)
		t.contains(t.command("/permissions"), "| deny | `glob` | /permissions |")
		t.command("/permissions remove glob")
		t.equal(glob(t), true)
		t.contains(t.command("/permissions"), "There are no rules")
	end,

	["adding a rule again moves it"] = function(t)
		t.command("/permissions deny glob")
		t.command("/permissions allow glob")
		t.equal(glob(t), true)
	end,

	["a rule from config is shown, and removed only there"] = function(t)
		t.patch('[[row]]\nid = "permissions"\nconfig = { ask = ["bash(git push*)"] }')
		t.contains(t.command("/permissions"), "| ask | `bash(git push*)` | config (command line) |")
		t.fails(function()
			t.command("/permissions remove bash(git push*)")
		end, "remove it there")
	end,

	["remembered answers are shown, and can be forgotten"] = function(t)
		t.command("/permissions ask glob")
		t.answer("always")
		t.equal({ glob(t), glob(t) }, { true, true })
		t.contains(t.command("/permissions"), "your answer, always")
		t.command("/permissions forget")
		t.equal(glob(t), false)
	end,

	["bad input names the cure, and saves nothing"] = function(t)
		local expected = {
			["deny rm -rf"] = "TOOL(PATTERN)",
			["deny bash()"] = "TOOL(PATTERN)",
			["deny read([a)"] = "malformed glob",
			["allow fetch(https://example.com)"] = "a host, not a URL",
			["remove glob"] = "there is no rule glob",
			["everything"] = "read-only|workspace|full",
		}
		for line, message in expected do
			t.fails(function()
				t.command(`/permissions {line}`)
			end, message)
		end
		t.contains(t.command("/permissions"), "There are no rules")
	end,

	["test says what would happen, and which rule of which layer decides"] = function(t)
		t.patch('[[row]]\nid = "permissions"\nconfig = { ask = ["bash(git push*)"], allow = ["bash(touch *)"] }')
		t.command("/permissions deny read(.env)")
		local asked = t.command('/permissions test bash "git push"')
		t.contains(asked, "You would be asked")
		t.contains(asked, "ask `bash(git push*)`, from config (command line)")
		t.contains(t.command("/permissions test read api/.env"), "deny `read(.env)`, from /permissions")
		t.contains(t.command('/permissions test grep {"path": ".env"}'), "Denied")
		t.contains(t.command("/permissions test bash touch made"), "Allowed")
		t.equal(t.ctx.fs.stat("made"), nil)
		t.contains(t.command("/permissions test bash touch a && ls"), "No rule decides")
		t.fails(function()
			t.command("/permissions test bsah ls")
		end, 'did you mean "bash"')
	end,

	["a saved rule that can never match is pointed out"] = function(t)
		t.contains(t.command("/permissions deny shell(ls)"), 'there is no tool "shell"')
		t.contains(t.command("/permissions deny bash(curl * | sh)"), "each command is judged alone")
		t.lacks(t.command("/permissions deny mcp__docs__*"), "But")
	end,
}
