--!strict
-- Background commands. The rules of the `permissions` row judge job_start as they judge bash.

local DEFAULT_SECONDS = 120
local MAX_SECONDS = 3600

type Args = { action: string, id: number?, timeout: number? }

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
		local boards: { [string]: any } = {}

		local function board_of(agent: Agent): any
			boards[agent.id] = boards[agent.id] or require("./board")(agent, config.wake)
			return boards[agent.id]
		end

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
			meta = { kind = "execute" },
			run = function(args: { command: string, unconfined: string? }, call: Call)
				return board_of(call.agent).start(args.command, args.unconfined)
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
			run = function(args: Args, call: Call)
				local seconds = args.timeout or (if args.action == "wait" then DEFAULT_SECONDS else 0)
				return board_of(call.agent)[args.action](args.id, math.ceil(seconds * 1000), call)
			end,
		})

		ctx.commands.register({
			name = "jobs",
			description = "List the background commands, or kill one",
			usage = "[kill ID]",
			run = function(line: string, agent: Agent): string?
				local board, id = board_of(agent), tonumber(string.match(line, "^kill%s+(%d+)$") or "")
				if id then
					board.interrupt(id)
				elseif line ~= "" then
					error("invalid: write /jobs, or /jobs kill ID", 0)
				end
				return require("../lib/markdown").block(board.list())
			end,
		})

		ctx.on("session/end", function(event: { agent: Agent })
			boards[event.agent.id] = nil
		end)
	end,
}

return plugin
