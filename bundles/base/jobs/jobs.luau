--!strict
-- Background commands. The rules of the `permissions` row judge job_start as they judge bash.

local job_table = require("./job_table")
local markdown = require("../lib/markdown")

local DEFAULT_SECONDS = 120
local MAX_SECONDS = 3600

type StartArgs = { command: string, unconfined: string? }
type JobArgs = { action: "output" | "wait" | "kill" | "list", id: number?, timeout: number? }

local function milliseconds(seconds: number): number
	return math.ceil(seconds * 1000)
end

local function run_job_tool(args: JobArgs, call: Call): (string, any)
	if args.action == "output" then
		return job_table.output(call.agent, args.id, milliseconds(args.timeout or 0))
	elseif args.action == "wait" then
		return job_table.wait(call, args.id, milliseconds(args.timeout or DEFAULT_SECONDS))
	elseif args.action == "kill" then
		return job_table.kill(call, args.id)
	end
	return job_table.list(call.agent), nil
end

local function run_jobs_command(line: string, agent: Agent): string?
	local id = tonumber(string.match(line, "^kill%s+(%d+)$") or "")
	if id then
		job_table.kill_for_user(agent, id)
	elseif line ~= "" then
		error("invalid: write /jobs, or /jobs kill ID", 0)
	end
	return markdown.block(job_table.list(agent))
end

local plugin: Plugin = {
	name = "jobs",
	description = "The job_start and job tools, and /jobs.",
	inject = { "tools", "commands", "exec", "ui" },
	permissions = { read = "session", write = "session", exec = "session", net = "session", steer = true },
	config = {
		type = "object",
		properties = {
			wake = { type = "boolean", default = false, description = "Start a turn when a job ends between turns" },
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: { wake: boolean })
		ctx.tools.register({
			name = "job_start",
			description = "Run a bash command in the background. For servers and long builds. "
				.. "You are told when it ends; it is killed when your session does.",
			parameters = {
				type = "object",
				properties = {
					command = { type = "string", minLength = 1 },
					unconfined = {
						type = "string",
						description = "Only if the sandbox blocks it: why it must run outside. Asks the user",
					},
				},
				required = { "command" },
				additionalProperties = false,
			},
			deferred = true,
			meta = { kind = "execute", outlives_call = true },
			touches = function(args: any): Touches?
				return { commands = { args.command } }
			end,
			run = function(args: StartArgs, call: Call)
				return job_table.start(call.agent, args.command, args.unconfined, config.wake)
			end,
		})

		ctx.tools.register({
			name = "job",
			description = "Read, wait for, kill or list background commands. Output is what came since the last read.",
			parameters = {
				type = "object",
				properties = {
					action = { type = "string", enum = { "output", "wait", "kill", "list" } },
					id = { type = "integer" },
					timeout = {
						type = "number",
						minimum = 0,
						maximum = MAX_SECONDS,
						description = `Seconds to wait for the end (default {DEFAULT_SECONDS}), or for output (0)`,
					},
				},
				required = { "action" },
				additionalProperties = false,
			},
			deferred = true,
			-- A job may write while it is waited for, which undo should then record.
			read_only = function(args: any): boolean
				return args.action == "output" or args.action == "list"
			end,
			meta = { kind = "execute" },
			run = run_job_tool,
		})

		ctx.commands.register({
			name = "jobs",
			description = "List the background commands, or kill one",
			usage = "[kill ID]",
			during_turn = true,
			run = run_jobs_command,
		})
	end,
}

return plugin
