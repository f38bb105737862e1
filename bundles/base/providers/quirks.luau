--!strict
-- How one maker's models differ, in ways that the catalogue does not hold.

local quirks = {}

quirks.CLAUDE_CACHE_TTL = 300000

quirks.gemini = {
	drop_keywords = { "$schema", "additionalProperties", "multipleOf", "uniqueItems" },
	-- Gemini refuses an unsigned call, and takes this in place of a signature.
	foreign_call_content = { google = { thought_signature = "skip_thought_signature_validator" } },
} :: ModelSettings

quirks.anthropic_models = {
	-- Adaptive thinking came with 4.6.
	["claude-*-4-[015]"] = { thinking = "budget" },
	["claude-*-4-[15]-*"] = { thinking = "budget" },
	["claude-*-4-2025*"] = { thinking = "budget" },
	["claude-3-*"] = { thinking = "budget" },
	["claude-{fable-5,opus-4-8,opus-5,haiku-5-,sonnet-5-}*"] = { inline_tools = true },
} :: { [string]: ModelSettings }

quirks.openai_models = {
	["gpt-5*"] = { effort = "medium" },
	["gpt-6*"] = { effort = "medium" },
	["gpt-{5.6,6,6.?}-{astra,luna,sol,terra}"] = { inline_tools = true },
} :: { [string]: ModelSettings }

return quirks
