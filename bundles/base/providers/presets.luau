--!strict
-- Names and limits change often. The row's config overrides any of them.

local GEMINI_REFUSES = { "$schema", "additionalProperties", "multipleOf", "uniqueItems" }

local presets: { Provider } = {
	{
		name = "deepseek",
		description = "DeepSeek",
		protocol = "chat",
		base_url = "https://api.deepseek.com",
		key_env = "DEEPSEEK_API_KEY",
		default_model = "deepseek-flash",
		settings = { context_window = 1000000, max_tokens = 256000, thinking = "deepseek", always_reasoning = true },
		models = { ["deepseek-v4-pro"] = { images = false } },
	},
	{
		name = "anthropic",
		description = "Anthropic",
		protocol = "messages",
		base_url = "https://api.anthropic.com/v1",
		key_env = "ANTHROPIC_API_KEY",
		default_model = "claude-sonnet-4-6",
		settings = { context_window = 200000, max_tokens = 32000 },
		-- Adaptive thinking came with 4.6.
		models = {
			["claude-*-4-[015]"] = { thinking = "budget" },
			["claude-*-4-[15]-*"] = { thinking = "budget" },
			["claude-*-4-2025*"] = { thinking = "budget" },
		},
	},
	{
		name = "openai",
		description = "OpenAI",
		-- Over chat completions, recent models refuse tools unless reasoning is off.
		protocol = "responses",
		base_url = "https://api.openai.com/v1",
		key_env = "OPENAI_API_KEY",
		default_model = "gpt-5.4",
		settings = { max_tokens_field = "max_completion_tokens" },
		models = { ["gpt-5*"] = { context_window = 272000, effort = "medium" } },
	},
	{
		name = "gemini",
		description = "Google Gemini",
		protocol = "chat",
		base_url = "https://generativelanguage.googleapis.com/v1beta/openai",
		key_env = "GEMINI_API_KEY",
		default_model = "gemini-flash-latest",
		settings = {
			context_window = 1000000,
			drop_keywords = GEMINI_REFUSES,
			-- Gemini refuses an unsigned call, and takes this in place of a signature.
			foreign_call_content = { google = { thought_signature = "skip_thought_signature_validator" } },
		},
	},
	{
		name = "openrouter",
		description = "OpenRouter",
		protocol = "chat",
		base_url = "https://openrouter.ai/api/v1",
		key_env = "OPENROUTER_API_KEY",
		default_model = "openrouter/auto",
		settings = { thinking = "openrouter" },
		models = {
			-- These cache only when asked to.
			["anthropic/*"] = { context_window = 200000, body = { cache_control = { type = "ephemeral" } } },
			["google/*"] = { drop_keywords = GEMINI_REFUSES },
		},
	},
	{
		name = "ollama",
		description = "Ollama, on this machine",
		protocol = "chat",
		base_url = "http://localhost:11434/v1",
		key_optional = true,
		-- Ollama silently drops what exceeds its context, so assume its smallest default.
		settings = { context_window = 4096 },
	},
	{
		name = "llamacpp",
		description = "llama.cpp, on this machine",
		protocol = "chat",
		base_url = "http://localhost:8080/v1",
		key_env = "LLAMA_API_KEY",
		key_optional = true,
		settings = { thinking = "template" },
	},
	{
		name = "vllm",
		description = "vLLM, on this machine",
		protocol = "chat",
		base_url = "http://localhost:8000/v1",
		key_env = "VLLM_API_KEY",
		key_optional = true,
		settings = { thinking = "template" },
	},
}

return presets
