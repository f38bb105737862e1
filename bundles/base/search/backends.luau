--!strict
-- How each search service is asked, and where its answer has the results.

local encoding = require("@wrench/encoding")
local json = require("@wrench/json")
local untrusted = require("../mcp/untrusted")

local COUNT = 8

export type Backend = {
	url: string?,
	key_env: string?,
	request: (url: string, query: string, key: string) -> HttpRequest,
	--- nil if this is no answer to a search.
	results: (answer: { [string]: any }) -> any,
	excerpt: (result: { [string]: any }) -> any,
	--- Its excerpts have tags and entities.
	is_html: boolean?,
	--- What a status of 403 means, if not a bad key.
	forbidden: string?,
}

local function post(url: string, headers: { [string]: string }, body: any): HttpRequest
	headers["content-type"] = "application/json"
	return { url = url, method = "POST", headers = headers, body = json.encode(body) }
end

local function top_level_results(answer: { [string]: any }): any
	return answer.results
end

local function content(result: { [string]: any }): any
	return result.content
end

local brave: Backend = {
	url = "https://api.search.brave.com",
	key_env = "BRAVE_API_KEY",
	request = function(url: string, query: string, key: string): HttpRequest
		return {
			url = `{url}/res/v1/web/search?q={encoding.url(query)}&count={COUNT}&text_decorations=false`,
			headers = { accept = "application/json", ["x-subscription-token"] = key },
		}
	end,
	-- With no results, there is no `web`.
	results = function(answer: { [string]: any }): any
		return untrusted.object(answer.web).results or (if answer.type == "search" then {} else nil)
	end,
	excerpt = function(result: { [string]: any }): any
		return result.description
	end,
	is_html = true,
}

local tavily: Backend = {
	url = "https://api.tavily.com",
	key_env = "TAVILY_API_KEY",
	request = function(url: string, query: string, key: string): HttpRequest
		return post(`{url}/search`, { authorization = `Bearer {key}` }, { query = query, max_results = COUNT })
	end,
	results = top_level_results,
	excerpt = content,
}

local exa: Backend = {
	url = "https://api.exa.ai",
	key_env = "EXA_API_KEY",
	request = function(url: string, query: string, key: string): HttpRequest
		local body = { query = query, numResults = COUNT, contents = { highlights = true } }
		return post(`{url}/search`, { ["x-api-key"] = key }, body)
	end,
	results = top_level_results,
	excerpt = function(result: { [string]: any }): any
		local parts: { string } = {}
		for index, highlight in untrusted.list(result.highlights) do
			parts[index] = if type(highlight) == "string" then highlight else ""
		end
		return table.concat(parts, " ")
	end,
}

local searxng: Backend = {
	request = function(url: string, query: string): HttpRequest
		return { url = `{url}/search?q={encoding.url(query)}&format=json`, headers = { ["user-agent"] = "wrench" } }
	end,
	results = top_level_results,
	excerpt = content,
	forbidden = "the user must add `json` to `search.formats` in the server's settings.yml",
}

local by_name: { [string]: Backend } = { brave = brave, tavily = tavily, exa = exa, searxng = searxng }

return { COUNT = COUNT, by_name = by_name }
