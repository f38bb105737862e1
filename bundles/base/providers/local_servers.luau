--!strict
-- How each kind of local server tells the window that it runs a model with. That is often far below what the model
-- was trained for. An answer may have any shape, so `window` may raise, or return what is no number.

local encoding = require("@wrench/encoding")

export type Query = (path: string, body: any?, timeout: number?) -> any
export type Server = { window: (query: Query, model: string) -> any, hint: string }

local LOAD_TIMEOUT = 120000

local function ollama_loaded(query: Query, model: string): any
	local wanted = string.lower(model)
	for _, loaded in query("../api/ps").models do
		local name = string.lower(loaded.name)
		if name == wanted or name == `{wanted}:latest` then
			return loaded
		end
	end
	return nil
end

local function ollama(query: Query, model: string): any
	if string.match(model, "[:-]cloud$") then
		local info = query("../api/show", { model = model }).model_info
		return info[`{info["general.architecture"]}.context_length`]
	end
	local loaded = ollama_loaded(query, model)
	if not loaded then
		-- The window is chosen when the model loads. An empty request does only that, which the next would have to.
		query("../api/generate", { model = model, stream = false }, LOAD_TIMEOUT)
		loaded = ollama_loaded(query, model)
	end
	return loaded.context_length
end

local function llama_cpp(query: Query, model: string): any
	-- The name matters only to a server that routes between several models.
	return query(`../props?model={encoding.url(model)}`).default_generation_settings.n_ctx
end

local function vllm(query: Query, model: string): any
	for _, served in query("models").data do
		if served.id == model then
			return served.max_model_len
		end
	end
	return nil
end

local function lmstudio(query: Query, model: string): any
	for _, stored in query("../api/v1/models").models do
		for _, instance in stored.loaded_instances or {} do
			if instance.id == model or stored.key == model then
				return instance.config.context_length
			end
		end
	end
	return nil
end

local servers: { [string]: Server } = {
	ollama = { window = ollama, hint = "start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more" },
	["llama.cpp"] = { window = llama_cpp, hint = "start llama-server with --ctx-size 32768 or more" },
	vllm = { window = vllm, hint = "start vLLM with --max-model-len 32768 or more" },
	lmstudio = { window = lmstudio, hint = "load the model with a context length of 32768 or more" },
}

return servers
