--!strict
-- Background commands. The rules of the `permissions` row judge job_start as they judge bash.

local job_table = require("./job_table")
local job_terminal = require("./job_terminal")
local markdown = require("../lib/markdown")
local regex = require("@wrench/regex")

local DEFAULT_SECONDS = 120
local SETTLE_SECONDS = 10
local MAX_SECONDS = 3600

local WAIT_FOR = { type = "string", description = "With a terminal: return once the new text matches this regex" }

type Config = { wake: boolean, editor: string }
type StartArgs = { command: string, unconfined: string?, terminal: boolean?, wait_for: string?, wake_on: string? }
type JobArgs = {
	action: "output" | "wait" | "send" | "kill" | "list",
	id: number?,
	timeout: number?,
	text: string?,
	wait_for: string?,
}

local function milliseconds(seconds: number): number
	return math.ceil(seconds * 1000)
end

--- Checked before anything is started or typed. A blank one is none.
local function pattern_of(name: string, given: string?): string?
	if not given or given == "" then
		return nil
	end
	local ok, failure = pcall(regex.test, given, "")
	if not ok then
		error(`invalid: {name} is a regular expression, so put a \\ before any of ()[]*+?. ({failure})`, 0)
	end
	return given
end

local function run_job_start(args: StartArgs, call: Call, config: Config): (string, any)
	local pattern = pattern_of("wait_for", args.wait_for)
	if pattern and not args.terminal then
		error("invalid: wait_for needs terminal = true; without one, give the pattern as wake_on", 0)
	end
	return job_table.start(call, {
		command = args.command,
		unconfined = args.unconfined,
		terminal = args.terminal,
		wake_on = pattern_of("wake_on", args.wake_on),
		wake = config.wake,
		editor = config.editor,
		wait = {
			ms = milliseconds(if pattern then DEFAULT_SECONDS else SETTLE_SECONDS),
			pattern = pattern,
			needs_output = true,
		},
	})
end

local function run_job_tool(args: JobArgs, call: Call): (string, any)
	local pattern = pattern_of("wait_for", args.wait_for)
	local seconds = args.timeout or (if pattern then DEFAULT_SECONDS else nil)
	if args.action == "send" then
		if not args.text or args.text == "" then
			error('invalid: give the `text` to type, such as "next<Enter>"', 0)
		end
		local wait: job_terminal.Wait = { ms = milliseconds(seconds or SETTLE_SECONDS), pattern = pattern }
		return job_table.send(call, args.id, args.text, wait)
	elseif args.action == "output" or (args.action == "wait" and pattern) then
		local wait: job_terminal.Wait = { ms = milliseconds(seconds or 0), pattern = pattern, needs_output = true }
		return job_table.output(call, args.id, wait)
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
	inject = { "agents", "tools", "commands", "exec", "ui" },
	permissions = { read = "session", write = "session", exec = "session", net = "session", steer = true },
	config = {
		type = "object",
		properties = {
			wake = { type = "boolean", default = false, description = "Start a turn when a job ends between turns" },
			editor = { type = "string", default = "vi", description = "The editor of jobs that have a terminal" },
		},
		additionalProperties = false,
	},
	apply = function(ctx: Context, config: Config)
		ctx.tools.register({
			name = "job_start",
			description = "Run a bash command in the background or on a terminal. For servers, long builds, REPLs and editors. "
				.. "You are told when it ends; it is killed when your session does.",
			parameters = {
				type = "object",
				properties = {
					command = { type = "string", minLength = 1 },
					terminal = {
						type = "boolean",
						description = "Returns its first screen; type with job's send. $EDITOR is " .. config.editor,
					},
					wait_for = WAIT_FOR,
					wake_on = { type = "string", description = "A regex; you are told when a line of output matches" },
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
				return run_job_start(args, call, config)
			end,
		})

		ctx.tools.register({
			name = "job",
			description = "Read, wait for, type into, kill or list background commands. "
				.. "Output is what came since the last read; send returns it once the screen has settled.",
			parameters = {
				type = "object",
				properties = {
					action = { type = "string", enum = { "output", "wait", "send", "kill", "list" } },
					id = { type = "integer" },
					text = {
						type = "string",
						description = "For send. No Enter is added. Keys: <Enter> (or a line break) <Esc> <Tab> <BS> "
							.. "<Up> <Down> <Left> <Right> <C-c> <C-d> etc., and <lt> for a < that would start one",
					},
					wait_for = WAIT_FOR,
					timeout = {
						type = "number",
						minimum = 0,
						maximum = MAX_SECONDS,
						description = `Seconds to wait for the end or wait_for (default {DEFAULT_SECONDS}), `
							.. `output (0) or send ({SETTLE_SECONDS})`,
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
			touches = function(args: any): Touches?
				local agent = if args.action == "send" then ctx.agents.current() else nil
				return if agent then { commands = job_table.commands(agent, args.id, args.text or "") } else nil
			end,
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
