--!strict
-- Reads rules, and judges the parts of a call by them.

local parts = require("./parts")
local path = require("@wrench/path")
local patterns = require("./patterns")
local text = require("@wrench/text")
local wildcard = require("../lib/wildcard")

local MAX_QUOTED = 200

-- Tools that answer to another's rules too. It is not left to `meta`, by which any tool could claim an allow.
local RULE_ALIASES: { [string]: string } = { job_start = "bash" }

local FILE_TOOLS = { "read", "grep", "glob", "write", "edit" }

-- What other agents call these tools.
local FOREIGN_NAMES: { [string]: string } = {
	Bash = "bash",
	Edit = "edit",
	Glob = "glob",
	Grep = "grep",
	MultiEdit = "edit",
	Read = "read",
	WebFetch = "fetch",
	Write = "write",
}

--- `written` is the tool's name as the rule spells it, which a user's own tool may have.
--- `tool` is a name or glob. With a pattern, "bash", "read", "write" and "fetch" also name a kind of part.
export type Rule = { source: string, written: string, tool: string, pattern: string?, is_glob: boolean? }

export type Rules = { allow: { Rule }, ask: { Rule }, deny: { Rule } }

type Part = parts.Part
type Question = { rule: Rule, reason: string }

local rules = {}

function rules.parse(source: string): Rule
	local trimmed = text.trim(source)
	local written, pattern = string.match(trimmed, "^([%w_*-]+)%((.*)%)$")
	if not written and string.find(trimmed, "^[%w_*-]+$") then
		return { source = trimmed, written = trimmed, tool = FOREIGN_NAMES[trimmed] or trimmed }
	end

	-- Edit(PATH) is other agents' rule for every change to a file.
	local tool = if written == "Edit" then "write" else FOREIGN_NAMES[written or ""] or written or ""
	local inside = text.trim(pattern or "")
	if tool == "fetch" then
		inside = string.match(inside, "^domain:(.*)$") or inside
	end
	-- A glob is cut at its slashes, which would leave a backslash before one with nothing to escape.
	local is_glob = pcall(path.matches, inside, "") and not string.find(inside, "\\/", 1, true)
	if not written or inside == "" then
		error(`invalid: "{source}" is not a rule; write TOOL or TOOL(PATTERN), such as bash(git status*)`, 0)
	elseif tool == "fetch" and string.find(inside, "/", 1, true) then
		error(`invalid: "{source}" must name a host, not a URL, such as fetch(example.com)`, 0)
	elseif table.find(FILE_TOOLS, tool) and not is_glob then
		error(`invalid: "{source}" holds a malformed glob; write one such as {tool}(docs/**)`, 0)
	end
	return { source = trimmed, written = written :: string, tool = tool, pattern = inside, is_glob = is_glob }
end

local function fits(ctx: Context, kind: string, pattern: string, subject: string, broad: boolean): boolean
	if kind == "read" or kind == "write" then
		return patterns.path(ctx, pattern, subject, broad)
	end
	return if kind == "fetch" then patterns.host(pattern, subject) else patterns.command(pattern, subject)
end

--- Whether the rule is about this kind of part at all.
local function concerns(rule: Rule, tool: string, part: Part, broad: boolean): boolean
	if rule.is_glob == false and (part.kind == "read" or part.kind == "write") then
		-- Such as *(test [ *), which can only mean a command.
		return false
	elseif rule.pattern and rule.tool == part.kind then
		return broad or not part.guessed
	elseif broad and tool == "worktree" and part.kind == "write" and rule.tool == "edit" then
		-- Applying a worktree edits too, but passes the gate only as calls of `write`.
		return true
	end
	local is_named = wildcard(rule.tool, tool)
		or rule.written == tool
		or (RULE_ALIASES[tool] ~= nil and wildcard(rule.tool, RULE_ALIASES[tool]))
		-- Only what is typed into a job is a command: reading or killing one is not.
		or (tool == "job" and part.kind == "bash" and wildcard(rule.tool, "bash"))
	-- The pattern of bash(...) is a command, and says nothing about a redirect.
	return is_named and not (rule.pattern and rule.tool == "bash")
end

local function objects(ctx: Context, rule: Rule, tool: string, part: Part): boolean
	local pattern = rule.pattern
	if not concerns(rule, tool, part, true) then
		return false
	elseif not pattern or fits(ctx, part.kind, pattern, part.text, true) then
		return true
	end
	for _, form in part.forms do
		if fits(ctx, part.kind, pattern, form, true) then
			return true
		end
	end
	return false
end

local function allows(ctx: Context, rule: Rule, tool: string, part: Part): boolean
	local pattern = rule.pattern
	if part.unsure or part.protected or not concerns(rule, tool, part, false) then
		return false
	end
	return not pattern or (part.kind ~= "call" and fits(ctx, part.kind, pattern, part.text, false))
end

local function includes(outer: Rule, inner: Rule): boolean
	return wildcard(outer.tool, inner.tool) and patterns.command(outer.pattern or "*", inner.pattern or "*")
end

--- An allow makes an exception to an ask only if it is the narrower of the two.
local function is_excepted(ctx: Context, all: Rules, ask: Rule, tool: string, part: Part): boolean
	for _, allow in all.allow do
		-- Asking about a whole tool leaves its redirects to the rules for writes.
		local narrower = (includes(ask, allow) and not includes(allow, ask))
			or (not ask.pattern and allow.tool == part.kind and allow.pattern ~= nil)
		if narrower and allows(ctx, allow, tool, part) then
			return true
		end
	end
	return false
end

local function quoted(part: Part): string
	return text.excerpt(part.text, MAX_QUOTED)
end

local function uncheckable_rule(all: Rules, tool: string, part: Part): Rule?
	for _, list in { all.deny, all.ask } do
		for _, rule in list do
			if concerns(rule, tool, part, true) then
				return rule
			end
		end
	end
	return nil
end

--- Any deny wins; then any ask; then any part that a deny or ask might match, if only it were known.
--- Also returns the rule that decides.
function rules.objection(ctx: Context, all: Rules, tool: string, call_parts: { Part }): (Decision?, Rule?)
	local ask: Question? = nil
	local unsure: Question? = nil
	for _, part in call_parts do
		for _, rule in all.deny do
			if objects(ctx, rule, tool, part) then
				return { kind = "deny", reason = `the rule {rule.source} denies {quoted(part)}` }, rule
			end
		end
		for _, rule in all.ask do
			if not ask and objects(ctx, rule, tool, part) and not is_excepted(ctx, all, rule, tool, part) then
				ask = { rule = rule, reason = `the rule {rule.source} asks about {quoted(part)}` }
			end
		end
		local rule = if part.unsure and not unsure then uncheckable_rule(all, tool, part) else nil
		if rule then
			unsure =
				{ rule = rule, reason = `the rule {rule.source} cannot be checked before this runs: {quoted(part)}` }
		end
	end
	local question = ask or unsure
	if not question then
		return nil, nil
	end
	return { kind = "ask", reason = question.reason }, question.rule
end

function rules.allowing(ctx: Context, all: Rules, tool: string, part: Part): Rule?
	for _, rule in all.allow do
		if allows(ctx, rule, tool, part) then
			return rule
		end
	end
	return nil
end

--- Every part needs an allow of its own.
function rules.allow_all(ctx: Context, all: Rules, tool: string, call_parts: { Part }): boolean
	for _, part in call_parts do
		if not rules.allowing(ctx, all, tool, part) then
			return false
		end
	end
	return #call_parts > 0
end

return rules
