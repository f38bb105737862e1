local turns = require("../fixtures/turns")

local SHOP = [[return { inject = { "llm" }, permissions = { steer = true }, apply = function(ctx)
	ctx.llm.provider({
		name = "shop",
		default_model = "large",
		settings = { context_window = 200000, price = { input = 3, output = 15, cached = 0.075 } },
		stream = function() return { text = "hi" } end,
	})
end }]]

--- Points every local preset at a server of the test's own, where only Ollama answers.
local function serve_locally(t)
	local url = t.ctx.http.serve(function(visit)
		return if visit.path == "/ollama/models" then { body = '{"data":[{"id":"qwen3"}]}' } else { status = 404 }
	end)
	local lines = { '[[row]]\nid = "providers"', 'config.lmstudio.extends = "lmstudio"' }
	for _, name in { "ollama", "llamacpp", "vllm", "lmstudio" } do
		table.insert(lines, `config.{name}.base_url = "{string.gsub(url, "/$", "")}/{name}"`)
	end
	t.patch(table.concat(lines, "\n"))
end

local function state_of(t, id)
	for _, info in t.ctx.plugins.list() do
		if info.id == id then
			return info.state
		end
	end
	return nil
end

return {
	["/model starts at the model in use, previews prices, and switches"] = function(t)
		t.mount("shop", SHOP)
		t.type("/model\n")
		t.contains(t.screen(), "❯ scripted/model ✓")
		t.type("shop/large")
		t.contains(t.screen(), "200k tokens")
		t.contains(t.screen(), "$3.00 in, $15.00 out, $0.075 cached")
		t.press("enter")
		t.equal(t.agent.model, "shop/large")
	end,

	["/model offers the catalogue of a provider with a key, and the cure for one without"] = function(t)
		t.setenv("DEEPSEEK_API_KEY", nil)
		t.type("/model\n")
		t.type("deepseek/…\n")
		t.contains(t.screen(), "/login deepseek")
		t.equal(t.agent.model, "scripted/model")
		t.setenv("DEEPSEEK_API_KEY", "a-dummy-key")
		t.type("/model\n")
		t.type("deepseek/deepseek-v4-pro\n")
		t.equal(t.agent.model, "deepseek/deepseek-v4-pro")
	end,

	["/model asks a local server once it is chosen, and /model list prints the providers"] = function(t)
		serve_locally(t)
		t.type("/model\n")
		t.type("vllm/…\n")
		t.contains(t.screen(), "did not list its models")
		t.type("/model\n")
		t.type("ollama/…\n")
		t.press("enter")
		t.equal(t.agent.model, "ollama/qwen3")
		t.contains(t.command("/model list"), "| `ollama` | ready |")
	end,

	["/resume previews a session's last exchange, and Esc stays"] = function(t)
		t.turn("mend the parser", { "first answer" })
		t.turn("and the lexer", { "both are mended" })
		local earlier = t.agent.id
		t.command("/new")
		t.type("/resume\n")
		t.contains(t.screen(), "❯ mend the parser")
		t.contains(t.screen(), "› and the lexer")
		t.contains(t.screen(), "both are mended")
		t.lacks(t.screen(), "first answer")
		t.press("escape")
		assert(t.agent.id ~= earlier, "Esc resumed the session")
		t.type("/resume\n")
		t.press("enter")
		t.equal(t.agent.id, earlier)
	end,

	["/plugins starts at a plugin that failed, and shows why"] = function(t)
		t.mount("sick", 'return { apply = function() error("out of luck") end }')
		t.type("/plugins\n")
		t.contains(t.screen(), "❯ sick")
		t.contains(t.screen(), "State     failed")
		t.contains(t.screen(), "Problem")
	end,

	["/plugins disables and enables a plugin, and /plugins list prints the tree"] = function(t)
		t.type("/plugins\n")
		t.type("tool-glob")
		t.contains(t.screen(), "Effects   tool:glob")
		t.press("enter")
		t.type("disable\n")
		t.equal(state_of(t, "tool-glob"), "disabled")
		t.type("/plugins\n")
		t.type("tool-glob\n")
		t.type("enable\n")
		t.equal(state_of(t, "tool-glob"), "active")
		t.contains(t.command("/plugins list"), "├─ tool-glob")
	end,

	["/skin shows a sample, and starts at the skin in use"] = function(t)
		t.type("/skin\n")
		t.contains(t.screen(), "❯ none ✓")
		t.press("up")
		t.contains(t.screen(), "READY> Greet the world")
		t.press("enter")
		t.contains(t.command("/skin list"), "`phosphor` (in use)")
	end,

	["/permissions shows what a mode allows and the rules, and switches"] = function(t)
		t.command("/permissions deny bash(git push *)")
		t.type("/permissions\n")
		t.contains(t.screen(), "❯ workspace ✓")
		t.contains(t.screen(), "Rules     deny bash(git push *)")
		t.press("up")
		t.contains(t.screen(), "writes nothing")
		t.press("enter")
		t.equal(t.agent.permissions, "read-only")
		t.contains(t.command("/permissions list"), "| deny | `bash(git push *)` |")
	end,

	["a command that only looks runs during a turn, and one that changes waits"] = function(t)
		t.screen()
		local release = turns.hold(t)
		t.type("/todo\n/permissions list\n/permissions read-only\n")
		t.contains(t.screen(), "The to-do list is empty.")
		t.contains(t.screen(), "There are no rules.")
		t.equal(t.agent.permissions, "workspace")
		release()
		turns.await_screen(t, "Permissions are read-only")
	end,
}
