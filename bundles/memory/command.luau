--!strict
-- /memory: the tools, for people.

local corpus = require("./recall/corpus")
local gate = require("./review/gate")
local govern = require("./review/govern")
local hot_package = require("./hot_package")
local recall = require("./recall/recall")
local text = require("@wrench/text")
local trajectory = require("./review/trajectory")
local vault = require("./vault/vault")

type Action = (ctx: Context, config: vault.Config, rest: string, agent: Agent) -> string

local function without_arguments(run: (ctx: Context, config: vault.Config, args: any, agent: Agent) -> ...any): Action
	return function(ctx: Context, config: vault.Config, _: string, agent: Agent): string
		return (run(ctx, config, {}, agent))
	end
end

local ACTIONS: { [string]: Action } = {
	gate = without_arguments(gate.run),
	hot = without_arguments(hot_package.build),
	govern = without_arguments(govern.run),
	review = without_arguments(trajectory.run),
	recall = function(ctx: Context, config: vault.Config, query: string, agent: Agent): string
		return (recall.run(ctx, config, { query = query, force = true }, agent))
	end,
	cite = function(ctx: Context, _: vault.Config, rule: string): string
		return (ctx.tools.call("memory_write", { op = "cite", rule = rule, apply = true }))
	end,
	recover = function(ctx: Context): string
		return (ctx.tools.call("memory_write", { op = "recover", apply = true }))
	end,
	reindex = function(ctx: Context, config: vault.Config): string
		local files = corpus.rebuild(ctx, vault.root(ctx, config))
		return `Files indexed: {files}.`
	end,
}
local NAMES = { "cite", "gate", "govern", "hot", "recall", "recover", "reindex", "review" }
local OPERANDS: { [string]: string } = { recall = "QUERY", cite = "RULE" }

local function run_command(ctx: Context, config: vault.Config, line: string, agent: Agent): string?
	local word, operand = string.match(text.trim(line), "^(%S+)%s*(.*)$")
	local name = word or "gate"
	local rest = operand or ""
	if not ACTIONS[name] then
		local nearest = text.nearest(name, NAMES)
		local hint = if nearest then `did you mean "{nearest}"?` else `it has {table.concat(NAMES, ", ")}`
		error(`invalid: /memory has no "{name}"; {hint}`, 0)
	elseif (rest ~= "") ~= (OPERANDS[name] ~= nil) then
		error(`invalid: write /memory {name} {OPERANDS[name] or "with nothing after it"}`, 0)
	end
	ctx.ui.print(ACTIONS[name](ctx, config, rest, agent), "text")
	return nil
end

local command = {}

function command.register(ctx: Context, config: vault.Config)
	ctx.commands.register({
		name = "memory",
		description = "Check, search and review the memory vault",
		usage = "[recall QUERY|hot|govern|review|cite RULE|recover|reindex]",
		during_turn = { "", "gate", "govern", "hot", "recall", "review" },
		run = function(line: string, agent: Agent): string?
			return run_command(ctx, config, line, agent)
		end,
		complete = function(line: string): { string }
			return if string.find(line, " ") then {} else NAMES
		end,
	})
end

return command
