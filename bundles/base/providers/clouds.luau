--!strict
-- Providers whose address depends on the user's account, and is made from the cloud's usual variables.

export type Cloud = {
	variables: { string },
	--- Where an address can be. Rights are fixed before any variable can be read.
	hosts: string,
	needs: string,
	--- nil if a variable is missing, or holds something else.
	address: (env: Env) -> string?,
}

--- The variable's value, if it can be part of an address.
local function word(env: Env, name: string): string?
	return string.match(env.get(name) or "", "^%l[%l%d-]*%w$")
end

local clouds: { [string]: Cloud } = {
	azure = {
		variables = { "AZURE_OPENAI_ENDPOINT" },
		hosts = "*.azure.com",
		needs = "AZURE_OPENAI_ENDPOINT=https://NAME.openai.azure.com",
		address = function(env: Env): string?
			local endpoint = string.lower(env.get("AZURE_OPENAI_ENDPOINT") or "")
			local origin = string.match(endpoint .. "/", "^(https://%w[%w.-]*%.azure%.com)/")
			return origin and `{origin}/openai/v1`
		end,
	},
	bedrock = {
		variables = { "AWS_REGION", "AWS_DEFAULT_REGION" },
		hosts = "*.api.aws",
		needs = "AWS_REGION",
		address = function(env: Env): string?
			local region = word(env, "AWS_REGION") or word(env, "AWS_DEFAULT_REGION")
			return region and `https://bedrock-mantle.{region}.api.aws/anthropic/v1`
		end,
	},
	vertex = {
		variables = { "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION" },
		hosts = "*.googleapis.com",
		needs = "GOOGLE_CLOUD_PROJECT",
		address = function(env: Env): string?
			local project = string.match(env.get("GOOGLE_CLOUD_PROJECT") or "", "^%w[%w.:-]*$")
			local location = word(env, "GOOGLE_CLOUD_LOCATION") or "global"
			local host = `{location}-aiplatform.googleapis.com`
			if location == "global" then
				host = "aiplatform.googleapis.com"
			elseif location == "us" or location == "eu" then
				host = `aiplatform.{location}.rep.googleapis.com`
			end
			return project and `https://{host}/v1/projects/{project}/locations/{location}/endpoints/openapi`
		end,
	},
}

return clouds
