local function gateway(t)
	for _, provider in t.ctx.llm.providers() do
		if provider.name == "gateway" then
			return provider
		end
	end
	error("there is no provider `gateway`")
end

return {
	["it is ready once it has its key"] = function(t)
		t.equal(gateway(t).ready, false)
		t.setenv("GATEWAY_API_KEY", "not-a-real-key")
		t.equal(gateway(t).ready, true)
	end,

	["its address comes from the row's config"] = function(t)
		t.patch('[[row]]\nid = "gateway"\nconfig = { url = "https://llm.example.com/v1" }')
		t.equal(gateway(t).base_url, "https://llm.example.com/v1")
	end,

	["each model has its window"] = function(t)
		t.agent.set_model("gateway/small")
		t.equal(t.agent.usage().context_window, 64000)
		t.agent.set_model("gateway/big-long")
		t.equal(t.agent.usage().context_window, 1000000)
	end,
}
