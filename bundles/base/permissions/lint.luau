--!strict
-- Finds the rules that can never match.

local rules = require("./rules")
local text = require("@wrench/text")
local wildcard = require("../lib/wildcard")
local words = require("../lib/words")

local KINDS_OF_PART = { "bash", "read", "write", "fetch" }
local OPERATORS = { " | ", " && ", " || " }

local lint = {}

local function names_a_tool(rule: rules.Rule, tools: { string }): boolean
	-- A server's tools come only once it has connected.
	local may_be_mcp = string.find(rule.tool, "^mcp__")
		or string.find(rule.tool, "^mcp_?%*")
		or string.find(rule.tool, "^%*")
	if may_be_mcp or rule.pattern and table.find(KINDS_OF_PART, rule.tool) then
		return true
	end
	for _, name in tools do
		if name == rule.written or wildcard(rule.tool, name) then
			return true
		end
	end
	return false
end

local function spans_commands(rule: rules.Rule): boolean
	local pattern = rule.pattern or ""
	-- The script of `sh -c` is one argument, and may hold anything.
	if rule.tool ~= "bash" or string.find(pattern, " %-%a*c ") then
		return false
	end
	for _, operator in OPERATORS do
		if string.find(pattern, operator, 1, true) then
			return true
		end
	end
	return false
end

local function tool_names(agent: Agent): { string }
	return words.pluck(agent.ctx.tools.list({ parameters = false }), "name")
end

local function problem(rule: rules.Rule, tools: { string }): string?
	if spans_commands(rule) then
		return `the rule {rule.source} matches no pipe or chain, since each command is judged alone; name one command`
	elseif names_a_tool(rule, tools) then
		return nil
	end
	local nearest = text.nearest(string.lower(rule.tool), tools)
	local cure = if nearest then `did you mean "{nearest}"?` else "/tools lists them, and commands are bash(...)"
	return `the rule {rule.source} matches nothing, since there is no tool "{rule.tool}"; {cure}`
end

function lint.problem(rule: rules.Rule, agent: Agent): string?
	return problem(rule, tool_names(agent))
end

function lint.warn(ctx: Context, all: rules.Rules, agent: Agent)
	if agent.root.id ~= agent.id or #all.deny + #all.ask + #all.allow == 0 then
		return
	end
	local tools = tool_names(agent)
	for _, list in { all.deny, all.ask, all.allow } do
		for _, rule in list do
			local warning = problem(rule, tools)
			if warning then
				ctx.app.warn(warning)
			end
		end
	end
end

return lint
