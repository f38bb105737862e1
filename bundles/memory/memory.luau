--!strict
-- Long-term memory: the hot package that opens each session, the guard that asks before a write, the tools and /memory.

local command = require("./command")
local hot_package = require("./hot_package")
local tools = require("./tools")
local vault = require("./vault/vault")
local write = require("./write/write")

type Config = vault.Config

--- A right is a glob, and a folder's name is not.
local function rights_to(folder: string): { string }
	local escaped, signs = string.gsub(folder, "[*?%[{}\\]", "[%0]")
	return if signs == 0 then { folder } else { escaped, `{escaped}/**` }
end

local function inject_hot_package(ctx: Context, config: Config)
	-- A write in any session outdates the package of every agent.
	local writes = 0
	ctx.on("memory/written", function()
		writes += 1
	end)

	-- The host adds the package only while its key is out of sight, so a turn builds it once and each step offers it.
	ctx.on("agent/pre-step", function(event: PreStep): any
		local agent = event.agent
		if agent.parent then
			return nil
		end
		local cached = agent.state.hot_package
		if not cached or cached.writes ~= writes then
			cached = { writes = writes, text = hot_package.build(ctx, config, {}, agent) }
			agent.state.hot_package = cached
		end
		return { context = { { text = cached.text, key = "vault-bootstrap" } } }
	end, { order = 1000 })

	ctx.on("turn/end", function(event: TurnEnd)
		event.agent.state.hot_package = nil
	end)
end

local plugin: Plugin = {
	name = "memory",
	description = "A Markdown vault: a hot package for each session, recall, consented writes and reviews.",
	inject = { "app", "commands", "fs", "index", "session", "store", "tools", "ui" },
	config = {
		type = "object",
		properties = {
			vault = { type = "string", format = "path", env = "MEMORY_VAULT" },
			auto_inject = { type = "boolean", default = true, env = "DSH_MEMORY_AUTO_INJECT" },
			hot_bytes = { type = "integer", minimum = 2000, maximum = 14000, default = 14000 },
			core_min = { type = "integer", minimum = 0, default = 2, env = "VAULT_CORE_MIN" },
		},
	},
	permissions = function(config: any): Permissions
		local folder: string? = config.vault
		return {
			-- Besides the vault, it measures instruction files and asks whether a lock's owner still runs.
			read = "session",
			write = if folder then rights_to(folder) else { "{home}/.dsh-memory", "{wrench_home}/vault" },
			tools = { "memory_write" },
			steer = true,
			guard = true,
		}
	end,
	apply = function(ctx: Context, config: Config)
		tools.register(ctx, config)
		command.register(ctx, config)
		if config.auto_inject then
			inject_hot_package(ctx, config)
		end

		ctx.on("tools/pre-execute", function(event: ToolEvent): Decision?
			if event.name == "memory_write" and event.args.apply then
				return write.consent(ctx, config, event.args, event.agent)
			end
			return nil
		end)

		ctx.on("session/start", function(event: SessionStart)
			if event.agent.parent then
				event.agent.ctx.tools.restrict({ deny = { "memory_*" } })
			end
		end)
	end,
}

return plugin
