--!strict

local DEFAULT_SECONDS = 120
local MAX_SECONDS = 3600

type Args = { command: string, timeout: number?, unconfined: string? }

local function run(args: Args, call: Call): (string, any)
	local seconds = args.timeout or DEFAULT_SECONDS
	if seconds <= 0 or seconds > MAX_SECONDS then
		error(`invalid: timeout is in seconds, above 0 and at most {MAX_SECONDS}`, 0)
	end
	local options: ExecOptions = require("../lib/launch").options(args.unconfined)
	options.timeout, options.merge = math.ceil(seconds * 1000), true
	-- Through the agent's ctx, so that a server started with `&` outlives this call.
	local exit = call.agent.ctx.exec.run(args.command, options)
	return require("./outcome")(call.agent, exit, seconds, MAX_SECONDS)
end

local plugin: Plugin = {
	name = "tool-bash",
	description = "The bash tool.",
	inject = { "tools", "exec" },
	permissions = { read = "session", write = "session", exec = "session", net = "session" },
	apply = function(ctx: Context)
		ctx.tools.register({
			name = "bash",
			description = "Run a bash command in the workspace: a new shell each time, with no input or terminal. "
				.. "Returns stdout and stderr.",
			parameters = {
				type = "object",
				properties = {
					command = { type = "string" },
					timeout = {
						type = "number",
						description = `Seconds; default {DEFAULT_SECONDS}, at most {MAX_SECONDS}`,
					},
					unconfined = {
						type = "string",
						description = "Only if the sandbox blocks it: why it must run outside. Asks the user",
					},
				},
				required = { "command" },
				additionalProperties = false,
			},
			meta = { kind = "execute" },
			run = run,
		})
	end,
}

return plugin
