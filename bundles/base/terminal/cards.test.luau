--!strict
--!permissions full

--- The screen after the model has made that call.
local function after_call(t: Test, name: string, args: any, columns: number?): string
	t.screen(columns or 80, 24)
	t.turn("go", { { calls = { { name = name, args = args } } }, "ok" })
	return t.screen()
end

local function add_tool(t: Test, output: string, data: any)
	t.ctx.tools.register({
		name = "probe",
		description = "",
		run = function()
			return output, data
		end,
	})
end

return {
	["a long command leaves room for how it ended, and shows its head and tail"] = function(t: Test)
		local screen = after_call(t, "bash", { command = `seq 100; exit 3 # {string.rep("long ", 40)}` }, 40)
		t.contains(screen, "…  exit code 3\n  │ 1\n  │ 2\n  │ … 94 more lines")
		t.contains(screen, "  │ 99\n  └ 100\n")
	end,

	["a diff has line numbers, and its long lines are wrapped"] = function(t: Test)
		t.write("a.py", "a = 1\nb = 2\n")
		local screen =
			after_call(t, "write", { path = "a.py", content = `a = 1\nb = {string.rep("word ", 9)}end\n` }, 40)
		t.contains(screen, "+1 -1\n  │ 1   a = 1\n  │ 2 - b = 2\n  │ 2 + b = word")
		t.contains(screen, "\n  └     word word word word end")
	end,

	["a long diff says how much is left out"] = function(t: Test)
		local screen = after_call(t, "write", { path = "a.txt", content = string.rep("x\n", 200) })
		t.contains(screen, "40 + x\n  └ … 160 more lines")
	end,

	["a read is one line, which keeps the file's name"] = function(t: Test)
		local path = "some/rather/deeply/nested/folder/of/file.txt"
		t.write(path, "secret\n")
		local screen = after_call(t, "read", { path = path }, 40)
		t.contains(screen, "read …/folder/of/file.txt  1 line\n")
		t.lacks(screen, "secret")
	end,

	["an error is shown whole"] = function(t: Test)
		local screen = after_call(t, "read", { path = "gone.txt" }, 40)
		t.contains(screen, "│ not_found: there is no file")
		t.contains(screen, "write\n")
	end,

	["no title holds JSON"] = function(t: Test)
		add_tool(t, "fine")
		t.contains(after_call(t, "todo", { items = { { text = "a", status = "done" } } }), " todo  1 of 1 done\n")
		local args = { filter = { ids = { 1, 2 }, open = true }, raw = '{"a": 1}' }
		t.contains(after_call(t, "probe", args), " probe ids: 1 2, open: true\n")
		t.contains(after_call(t, "bash", { command = "[ -d . ] && { true; }" }), " bash [ -d . ] && { true; }\n")
	end,

	["data of any shape, and a long line, get a card"] = function(t: Test)
		add_tool(t, string.rep("x", 5000) .. string.rep("\n.", 1000), { summary = {}, diff = 3 })
		local screen = after_call(t, "probe", {})
		t.contains(screen, "more lines")
		t.lacks(screen, "the card for")
	end,

	["a cancelled call keeps its output"] = function(t: Test)
		t.ctx.tools.register({
			name = "probe",
			description = "",
			run = function(_, call)
				call.output("so far\n")
				t.ctx.spawn(t.agent.cancel)
				t.ctx.channel().receive()
			end,
		})
		t.contains(after_call(t, "probe", {}), " probe  cancelled\n  └ so far\n")
	end,
}
