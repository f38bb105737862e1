--!strict

local listeners = require("./listeners")
local specs = require("./specs")

local MAX_WAIT = 240000

type Config = { servers: { [string]: specs.Settings }?, presets: boolean, wait: number }

local plugin: Plugin = {
	name = "lsp",
	description = "Language servers: new errors after each edit, and the lsp tool.",
	inject = { "tools", "fs", "exec", "env", "app", "ui" },
	-- With no `net` right a server gets no proxy, so it can never make Wrench ask about a host.
	permissions = { read = "session", exec = "session", tools = { "edit" }, env = { "PATH" }, steer = true },
	config = {
		type = "object",
		properties = {
			servers = { type = "object", additionalProperties = specs.SCHEMA },
			presets = {
				type = "boolean",
				default = true,
				env = "WRENCH_LSP_PRESETS",
				description = "Use the installed servers that `servers` does not name",
			},
			wait = {
				type = "integer",
				minimum = 0,
				maximum = MAX_WAIT,
				default = 2000,
				description = "Milliseconds that an edit waits for its errors",
			},
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: Config)
		-- A plugin's tests must not depend on what the machine has installed.
		local use_presets = config.presets and not ctx.app.info().test
		local installed = specs.by_extension(ctx, config.servers or {}, use_presets)
		if next(installed) ~= nil then
			listeners.add(ctx, installed, config.wait)
		end
	end,
}

return plugin
