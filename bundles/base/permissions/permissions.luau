--!strict
-- Deny and ask rules act as a guard. Allow rules and remembered answers act where the user would be asked.
-- Until there is a rule or a question, the modules that judge are not loaded.

local open_book = require("./book")

local RULE_LIST = { type = "array", items = { type = "string" } }

type Search = { paths: { string }, searched: string?, withheld: { [string]: boolean } }

local function can_object(all: any): boolean
	return #all.deny > 0 or #all.ask > 0
end

local function guard(ctx: Context, all: any, event: ToolEvent): Decision?
	if not can_object(all) then
		return nil
	end
	local asked = require("./parts").of_call(ctx, event.name, event.args, event.tool.read_only)
	return require("./rules").objection(ctx, all, event.name, asked)
end

local function answer(ctx: Context, book: any, approval: Approval): Decision?
	local parts, rules = require("./parts"), require("./rules")
	local all, tool = book.rules(), approval.tool or ""
	local asked = parts.of_approval(ctx, approval)
	local objection = rules.objection(ctx, all, tool, asked)
	if objection and objection.kind == "deny" then
		return objection
	end
	-- What was allowed in another mode must not change anything in this one.
	local changes = approval.kind == "command" or approval.kind == "write"
	if changes and approval.agent and approval.agent.permissions == "read-only" then
		return nil
	end
	local allowed = book.remembers(approval) or (not objection and rules.allow_all(ctx, all, tool, asked))
	return if allowed then { kind = "allow" } else nil
end

--- Keeps a search of a folder out of the files that could not be read unasked.
local function withhold(ctx: Context, all: any, search: Search): { withheld: { [string]: boolean } }?
	if not can_object(all) then
		return nil
	end
	local parts, rules = require("./parts"), require("./rules")
	-- The gate has passed what was searched, and so whatever rule speaks of that too.
	local passed = rules.objection(ctx, all, "grep", { parts.of_path(ctx, "read", search.searched or ".") })
	local withheld = table.clone(search.withheld)
	for _, file in search.paths do
		local objection = rules.objection(ctx, all, "grep", { parts.of_path(ctx, "read", file) })
		if objection and (objection.kind == "deny" or not passed) then
			withheld[file] = true
		end
	end
	return { withheld = withheld }
end

local plugin: Plugin = {
	name = "permissions",
	description = "Allow, ask and deny rules, remembered answers, and /permissions.",
	inject = { "agents", "commands", "fs", "store", "tools" },
	permissions = { guard = true, approve = true, steer = true, read = "session" },
	config = {
		type = "object",
		properties = { allow = RULE_LIST, ask = RULE_LIST, deny = RULE_LIST },
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: any)
		local book = open_book(ctx, config)

		ctx.on("tools/pre-execute", function(event: ToolEvent)
			return guard(ctx, book.rules(), event)
		end)
		ctx.on("approval/request", function(approval: Approval)
			return answer(ctx, book, approval)
		end)
		ctx.on("approval/answer", book.remember)
		ctx.on("session/start", book.begin_session)
		ctx.on("session/end", book.end_session)
		ctx.on("tool-grep/files", function(search: Search)
			return withhold(ctx, book.rules(), search)
		end)
		ctx.commands.register({
			name = "permissions",
			description = "Show or change the permission mode and rules",
			usage = "[MODE | allow|ask|deny|remove RULE | forget]",
			run = function(line: string, agent: Agent): string?
				return require("./command").run(book, agent, line)
			end,
			complete = function(line: string): { string }
				return require("./command").complete(ctx, book, line)
			end,
		})
	end,
}

return plugin
