local ECHO = [[return { inject = { "llm" }, permissions = { steer = true }, apply = function(ctx)
	ctx.llm.provider({ name = "echo", stream = function(request) return { text = `I am {request.model}` } end })
end }]]

--- Points every local preset at a server of the test's own, where only Ollama answers.
local function serve_locally(t)
	local url = t.ctx.http.serve(function(visit)
		if visit.path == "/ollama/models" then
			return { body = '{"data":[{"id":"qwen3:latest"}]}' }
		end
		return { status = 404 }
	end)
	local lines = { '[[row]]\nid = "providers"', 'config.lmstudio.extends = "lmstudio"' }
	for _, name in { "ollama", "llamacpp", "vllm", "lmstudio" } do
		table.insert(lines, `config.{name}.base_url = "{string.gsub(url, "/$", "")}/{name}"`)
	end
	t.patch(table.concat(lines, "\n"))
end

return {
	["/model calls a local server ready only if it answers"] = function(t)
		serve_locally(t)
		local output = t.command("/model")
		t.contains(output, "| `ollama` | ready |")
		t.contains(output, "| `vllm` | not answering |")
	end,

	["/model warns of a model that a local server lacks, and switches all the same"] = function(t)
		serve_locally(t)
		t.lacks(t.command("/model ollama/qwen3"), "Warning")
		t.contains(t.command("/model ollama/qwen3:latst"), "Did you mean `qwen3:latest`?")
		t.contains(t.command("/model vllm/any"), "`vllm` does not answer")
		t.equal(t.agent.model, "vllm/any")
		t.contains(t.command("/model mistral"), "For the provider `mistral`, use `mistral/NAME`")
		t.equal(t.agent.model, "vllm/mistral")
	end,

	["/model warns of a missing key, and of a model that the catalogue lacks"] = function(t)
		t.setenv("DEEPSEEK_API_KEY", nil)
		t.contains(t.command("/model deepseek"), "Warning: `deepseek` needs `DEEPSEEK_API_KEY`")
		t.setenv("DEEPSEEK_API_KEY", "a-dummy-key")
		t.lacks(t.command("/model deepseek"), "Warning")
		t.contains(t.command("/model deepseek/deepseek-flahs"), "Did you mean `deepseek-flash`?")
		t.equal(t.agent.model, "deepseek/deepseek-flahs")
		t.contains(table.concat(t.complete("/model deepseek/"), " "), "deepseek/deepseek-v4-pro")
	end,

	["/model refuses a provider that does not exist"] = function(t)
		local before = t.agent.model
		t.fails(function()
			t.command("/model nosuch/x")
		end, "there is no provider `nosuch`")
		t.equal(t.agent.model, before)
	end,

	["/model shows the model, and what each provider needs"] = function(t)
		serve_locally(t)
		t.setenv("DEEPSEEK_API_KEY", nil)
		local output = t.command("/model")
		t.contains(output, `The model is \`{t.agent.model}\``)
		t.contains(output, "| `deepseek` | needs `DEEPSEEK_API_KEY` | `deepseek-flash` |")
	end,

	["/model takes a name that no list holds, from the next turn on"] = function(t)
		t.mount("echo", ECHO)
		t.contains(t.command("/model echo/brand-new"), "echo/brand-new")
		t.contains(t.turn("who are you?").text, "brand-new")
	end,
}
