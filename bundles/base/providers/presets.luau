--!strict
-- Limits and prices come from the catalogue: `defaults` is for the models that it lacks. The row's config overrides
-- any of this.

local quirks = require("./quirks")

local CACHE_ON_REQUEST: ModelSettings = { body = { cache_control = { type = "ephemeral" } } }

local presets: { Provider } = {
	{
		name = "deepseek",
		description = "DeepSeek",
		protocol = "chat",
		base_url = "https://api.deepseek.com",
		key_env = "DEEPSEEK_API_KEY",
		default_model = "deepseek-flash",
		catalogue = "deepseek",
		defaults = { context_window = 1000000 },
		-- Unless it is given a limit, the server picks one that is far below the model's.
		settings = { max_tokens = 256000, thinking = "deepseek", always_reasoning = true },
	},
	{
		name = "anthropic",
		description = "Anthropic",
		protocol = "messages",
		base_url = "https://api.anthropic.com/v1",
		key_env = "ANTHROPIC_API_KEY",
		default_model = "claude-sonnet-5-6",
		catalogue = "anthropic",
		defaults = { context_window = 200000, output_limit = 32000 },
		settings = { cache_ttl = quirks.CLAUDE_CACHE_TTL },
		models = quirks.anthropic_models,
	},
	{
		name = "openai",
		description = "OpenAI",
		-- Over chat completions, recent models refuse tools unless reasoning is off.
		protocol = "responses",
		base_url = "https://api.openai.com/v1",
		key_env = "OPENAI_API_KEY",
		default_model = "gpt-6.2-sol",
		catalogue = "openai",
		defaults = { context_window = 272000 },
		settings = { max_tokens_field = "max_completion_tokens" },
		models = quirks.openai_models,
	},
	{
		name = "gemini",
		description = "Google Gemini",
		protocol = "chat",
		base_url = "https://generativelanguage.googleapis.com/v1beta/openai",
		key_env = "GEMINI_API_KEY",
		default_model = "gemini-flash-latest",
		catalogue = "google",
		defaults = { context_window = 1000000 },
		settings = quirks.gemini,
	},
	{
		name = "openrouter",
		description = "OpenRouter",
		protocol = "chat",
		base_url = "https://openrouter.ai/api/v1",
		key_env = "OPENROUTER_API_KEY",
		default_model = "openrouter/auto",
		catalogue = "openrouter",
		-- A session stays with one host, and so with its cache.
		settings = { thinking = "openrouter", session_field = "session_id" },
		models = {
			-- Claude caches only when asked to, and a router may pick it.
			["anthropic/*"] = CACHE_ON_REQUEST,
			["~anthropic/*"] = CACHE_ON_REQUEST,
			["openrouter/*"] = CACHE_ON_REQUEST,
			["auto"] = CACHE_ON_REQUEST,
			["google/*"] = { drop_keywords = quirks.gemini.drop_keywords },
			["~google/*"] = { drop_keywords = quirks.gemini.drop_keywords },
		},
	},
	{
		name = "ollama",
		description = "Ollama, on this machine",
		protocol = "chat",
		base_url = "http://localhost:11434/v1",
		key_optional = true,
		server = "ollama",
		-- Ollama silently drops what exceeds its context, so until it has told, assume its smallest default.
		defaults = { context_window = 4096 },
	},
	{
		name = "llamacpp",
		description = "llama.cpp, on this machine",
		protocol = "chat",
		base_url = "http://localhost:8080/v1",
		key_env = "LLAMA_API_KEY",
		key_optional = true,
		server = "llama.cpp",
		settings = { thinking = "template" },
	},
	{
		name = "vllm",
		description = "vLLM, on this machine",
		protocol = "chat",
		base_url = "http://localhost:8000/v1",
		key_env = "VLLM_API_KEY",
		key_optional = true,
		server = "vllm",
		settings = { thinking = "template" },
	},
}

return presets
