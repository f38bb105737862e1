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
