--!strict
-- Only registration happens here. Each tool loads its modules when it is first called.

local tools = require("./tools")

type Config = { vault: string?, auto_inject: boolean, hot_bytes: number, core_min: number }

--- A right is a glob, and a folder's name is not.
local function rights_to(folder: string): { string }
	local escaped, signs = string.gsub(folder, "[*?%[{}\\]", "[%0]")
	return if signs == 0 then { folder } else { escaped, `{escaped}/**` }
end

local function keep_hot_package(ctx: Context, config: Config)
	-- The host adds the package only while its key is out of sight, so a turn builds it once and each step offers it.
	local packages: { [string]: string } = {}
	ctx.on("agent/pre-step", function(event: { agent: Agent }): any
		local agent = event.agent
		if agent.parent then
			return nil
		end
		packages[agent.id] = packages[agent.id] or require("./hot")(ctx, config, {}, agent)
		return { context = { { text = packages[agent.id], key = "vault-bootstrap" } } }
	end, { order = 1000 })
	ctx.on("turn/end", function(event: { agent: Agent })
		packages[event.agent.id] = nil
	end)
	ctx.on("memory/written", function()
		table.clear(packages)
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
		local vault: string? = config.vault
		return {
			-- Besides the vault, it measures instruction files and asks whether a lock's owner still runs.
			read = "session",
			write = if vault then rights_to(vault) else { "{home}/.dsh-memory", "{wrench_home}/vault" },
			tools = { "memory_write" },
			steer = true,
			guard = true,
		}
	end,
	apply = function(ctx: Context, config: Config)
		tools(ctx, config)
		if config.auto_inject then
			keep_hot_package(ctx, config)
		end

		ctx.on("tools/pre-execute", function(event: ToolEvent): Decision?
			if event.name == "memory_write" and event.args.apply then
				return require("./write/write").consent(ctx, config, event.args, event.agent)
			end
			return nil
		end)

		ctx.on("session/start", function(event: { agent: Agent })
			if event.agent.parent then
				event.agent.ctx.tools.restrict({ deny = { "memory_*" } })
			end
		end)

		ctx.commands.register({
			name = "memory",
			description = "Check, search and review the memory vault",
			usage = "[recall QUERY|hot|govern|review|cite RULE|recover|reindex]",
			run = function(line: string, agent: Agent): string?
				return require("./command").run(ctx, config, line, agent)
			end,
			complete = function(line: string): { string }
				return require("./command").complete(line)
			end,
		})
	end,
}

return plugin
