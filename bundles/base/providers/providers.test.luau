local function find(items, field, value)
	for _, item in items do
		if item[field] == value then
			return item
		end
	end
	error(`no {field} is {value}`)
end

local function provider(t, name)
	return find(t.ctx.llm.providers(), "name", name)
end

local function configure(t, toml)
	t.patch(`[[row]]\nid = "providers"\n{toml}`)
	return find(t.ctx.plugins.list(), "id", "providers")
end

return {
	["a hosted provider is ready once its key is there"] = function(t)
		for _, name in { "deepseek", "anthropic", "openai", "gemini", "openrouter" } do
			local variable = `{name:upper()}_API_KEY`
			t.setenv(variable, nil)
			t.equal(provider(t, name).ready, false)
			t.setenv(variable, "a-dummy-key")
			t.equal(provider(t, name).ready, true)
			t.equal(type(provider(t, name).default_model), "string")
		end
		t.equal(provider(t, "deepseek").default_model, "deepseek-flash")
	end,

	["a local server needs no key, and is never chosen unasked"] = function(t)
		for _, name in { "ollama", "llamacpp", "vllm" } do
			t.equal(provider(t, name).ready, true)
			t.equal(provider(t, name).default_model, nil)
		end
	end,

	["every default model is in the catalogue, with a price unless it is a router"] = function(t)
		local checked = 0
		for _, info in t.ctx.llm.providers() do
			if info.catalogue then
				local model = t.ctx.llm.model(`{info.name}/{info.default_model}`)
				local has_price = model.price ~= nil
				t.equal({ info.name, model.in_catalogue, has_price }, { info.name, true, info.name ~= "openrouter" })
				checked += 1
			end
		end
		t.equal(checked, 17)
	end,

	["config beats a description, which beats the catalogue, which beats the defaults"] = function(t)
		local id = "anthropic/claude-opus-5-6"
		t.equal(t.ctx.llm.model("anthropic/unheard-of").context_window, 200000)
		t.equal(t.ctx.llm.model(id).context_window, 1000000)
		local undo = t.ctx.llm.describe(id, { context_window = 5000 })
		t.equal(t.ctx.llm.model(id).context_window, 5000)
		undo()
		t.equal(t.ctx.llm.model(id).context_window, 1000000)
		t.ctx.llm.describe(id, { context_window = 5000 })
		configure(t, "config.anthropic.settings.context_window = 7000")
		t.equal(t.ctx.llm.model(id).context_window, 7000)
		t.equal(t.ctx.llm.model(id).output_limit, 128000)
	end,

	["a variant of a model counts as that model"] = function(t)
		t.equal(t.ctx.llm.model("openrouter/anthropic/claude-sonnet-5.6:nitro").context_window, 1000000)
	end,

	["the catalogue and descriptions take facts only, and so cannot shape a request"] = function(t)
		t.fails(function()
			t.ctx.llm.update_catalogue({ ["openai/x"] = { body = { store = true } } })
		end, "body")
		t.fails(function()
			t.ctx.llm.update_catalogue({ ["openai/x\ny"] = { images = true } })
		end, "on one line")
		t.fails(function()
			t.ctx.llm.describe("openai/x", { context_window = 0 })
		end, "context_window")
	end,

	["a query stays on the provider's server, and needs the right to reach it"] = function(t)
		local visits = 0
		local function answer()
			visits += 1
			return { body = '{"ok":true}' }
		end
		local url = t.ctx.http.serve(answer)
		local other = t.ctx.http.serve(answer)
		configure(t, `config.mine.base_url = "{url}"`)
		t.equal(t.ctx.llm.query("mine", { path = "health" }), { ok = true })
		t.fails(function()
			t.ctx.llm.query("mine", { path = other })
		end, "is not a path on the server")
		local source = [[return { inject = { "llm" }, permissions = { steer = true }, apply = function(ctx)
			ctx.llm.query("mine", { path = "health" })
		end }]]
		t.contains(t.mount("curious", source).error, "net = ")
		t.equal(visits, 1)
	end,

	["an entry with an address is the user's own provider, even under a newer preset's name"] = function(t)
		configure(t, 'config.kimi.base_url = "https://llm.example/v1"')
		t.equal(provider(t, "kimi").key_env, nil)
		t.equal(provider(t, "kimi").default_model, nil)
		t.equal(t.ctx.llm.model("kimi/kimi-k3").in_catalogue, false)
	end,

	["an entry can extend a preset"] = function(t)
		configure(t, 'config.plan = { extends = "zai", base_url = "https://llm.example/v4" }')
		t.equal(provider(t, "plan").key_env, "ZAI_API_KEY")
		t.equal(t.ctx.llm.model("plan/glm-5.4").in_catalogue, true)
		local row = configure(t, 'config.plan = { extends = "zia", base_url = "https://llm.example/v4" }')
		t.contains(row.reload_error or row.error, '"zia", which is not a preset')
	end,

	["a cloud's address is made from its variables, and a missing or odd one is named"] = function(t)
		local function set(azure, region, project)
			t.setenv("AZURE_OPENAI_ENDPOINT", azure)
			t.setenv("AWS_REGION", region)
			t.setenv("GOOGLE_CLOUD_PROJECT", project)
			t.ctx.plugins.reload("providers")
		end
		t.setenv("AWS_DEFAULT_REGION", nil)
		t.setenv("GOOGLE_CLOUD_LOCATION", nil)
		set("https://acme.openai.azure.com/", "eu-west-1", "acme-1")
		t.equal(provider(t, "azure").base_url, "https://acme.openai.azure.com/openai/v1")
		t.equal(provider(t, "bedrock").base_url, "https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1")
		local vertex = "https://aiplatform.googleapis.com/v1/projects/acme-1/locations/global/endpoints/openapi"
		t.equal(provider(t, "vertex").base_url, vertex)

		set("https://acme.azure.com.example/", "not a region", nil)
		t.contains(provider(t, "azure").needs, "AZURE_OPENAI_ENDPOINT")
		t.contains(provider(t, "bedrock").needs, "AWS_REGION")
		t.contains(provider(t, "vertex").needs, "GOOGLE_CLOUD_PROJECT")
		t.equal(provider(t, "azure").ready, false)
	end,

	["config changes only the fields that it gives"] = function(t)
		configure(t, 'config.deepseek = { default_model = "other", settings = { max_tokens = 10 } }')
		t.equal(provider(t, "deepseek").default_model, "other")
		t.equal(provider(t, "deepseek").base_url, "https://api.deepseek.com")
	end,

	["config adds a provider, and the rights follow"] = function(t)
		local row = configure(t, 'config.mine = { base_url = "https://llm.example/v1", key_env = "MINE_KEY" }')
		t.equal(provider(t, "mine").key_env, "MINE_KEY")
		t.contains(table.concat(row.permissions.net, " "), "https://llm.example/v1")
		t.contains(table.concat(row.permissions.env, " "), "MINE_KEY")
	end,

	["a new provider with no address is an error that says what to add"] = function(t)
		local row = configure(t, 'config.deepsek = { default_model = "x" }')
		t.contains(row.reload_error or row.error, '"deepsek" is not a preset, so it needs a base_url')
	end,
}
