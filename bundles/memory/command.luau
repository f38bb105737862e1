--!strict
-- /memory: the tools, for people.

local text = require("@wrench/text")

type Action = (ctx: Context, config: any, rest: string, agent: Agent) -> string

local function tool(module: string): Action
	return function(ctx: Context, config: any, _: string, agent: Agent): string
		return ((require(module) :: any)(ctx, config, {}, agent))
	end
end

local ACTIONS: { [string]: Action } = {
	gate = tool("./review/gate"),
	hot = tool("./hot"),
	govern = tool("./review/govern"),
	review = tool("./review/trajectory"),
	recall = function(ctx: Context, config: any, query: string, agent: Agent): string
		return (require("./recall/recall")(ctx, config, { query = query, force = true }, agent))
	end,
	cite = function(ctx: Context, _: any, rule: string): string
		return (ctx.tools.call("memory_write", { op = "cite", rule = rule, apply = true }))
	end,
	recover = function(ctx: Context): string
		return (ctx.tools.call("memory_write", { op = "recover", apply = true }))
	end,
	reindex = function(ctx: Context, config: any): string
		local files = require("./recall/corpus").rebuild(ctx, require("./vault/vault").root(ctx, config))
		return `Files indexed: {files}.`
	end,
}
local NAMES = { "cite", "gate", "govern", "hot", "recall", "recover", "reindex", "review" }
local OPERANDS: { [string]: string } = { recall = "QUERY", cite = "RULE" }

local command = {}

function command.run(ctx: Context, config: any, line: string, agent: Agent): string?
	local word, operand = string.match(text.trim(line), "^(%S+)%s*(.*)$")
	local name, rest = word or "gate", operand or ""
	if not ACTIONS[name] then
		local nearest = text.nearest(name, NAMES)
		local cure = if nearest then `did you mean "{nearest}"?` else `it has {table.concat(NAMES, ", ")}`
		error(`invalid: /memory has no "{name}"; {cure}`, 0)
	elseif (rest ~= "") ~= (OPERANDS[name] ~= nil) then
		error(`invalid: write /memory {name} {OPERANDS[name] or "with nothing after it"}`, 0)
	end
	ctx.ui.print(ACTIONS[name](ctx, config, rest, agent), "text")
	return nil
end

function command.complete(line: string): { string }
	return if string.find(line, " ") then {} else NAMES
end

return command
