--!strict

local launch = require("../lib/launch")
local foreign_arguments = require("./foreign_arguments")
local needs_terminal = require("./needs_terminal")
local no_terminal = require("../lib/no_terminal")
local text = require("@wrench/text")

local DEFAULT_SECONDS = 120
local MAX_SECONDS = 3600
local MAX_SCROLLBACK = 30000

type Args = { command: string, timeout: number?, unconfined: string? }
type Config = { terminal_programs: { string }? }

-- Signs that the sandbox blocked a command. These count even after exit code 0, which a pipe into `tail` gives
-- whatever happened before it.
local SURE_SIGNS = {
	": read-only file system",
	": network is unreachable",
	": could not resolve host",
	"temporary failure in name resolution",
}

local LIKELY_SIGNS = {
	"read-only file system",
	"permission denied",
	"operation not permitted",
	"device or resource busy",
	"invalid cross-device link",
	"network is unreachable",
	"address family not supported",
	"connection refused",
	"could not resolve",
	"couldn't resolve",
	"could not connect",
	"couldn't connect",
	"cannot connect",
	"failed to connect",
	"name or service not known",
	"failed to lookup address",
	"no such host",
	"getaddrinfo",
	"eacces",
	"erofs",
	"eai_again",
	"enetunreach",
}

local SANDBOX_HINT = "the sandbox may have stopped this: it limits writes, and the network is reached only "
	.. "through $HTTPS_PROXY or at a localhost port that the user lists in `hosts` under [sandbox]. "
	.. "If the task needs more, call bash again with the reason in `unconfined`, and the user is asked"
local READ_ONLY_HINT = "the sandbox may have stopped this: permissions are read-only, which only the user can change"
local CURE = "if the task needs it, call bash again with the reason in `unconfined`, and the user is asked"
local READ_ONLY_CURE = "permissions are read-only, which only the user can change"
local GIT_REFUSED = "The sandbox refused `git "
local HALF_DONE = "git left those files as they were, so the checkout is incomplete; `git status` lists them"

local function has_any(output: string, signs: { string }): boolean
	for _, sign in signs do
		if string.find(output, sign, 1, true) then
			return true
		end
	end
	return false
end

local function looks_blocked(output: string, failed: boolean): boolean
	local lower = string.lower(output)
	return has_any(lower, SURE_SIGNS) or (failed and has_any(lower, LIKELY_SIGNS))
end

--- What the command printed and how it ended, with what the model can do about it.
local function describe_exit(agent: Agent, command: string, exit: Exit, seconds: number): (string, any)
	local output = text.clean(exit.stdout)
	local failed = exit.timed_out or exit.code ~= 0
	local status = if exit.timed_out then `timed out after {seconds} s` else launch.ending(exit)

	local lines: { string } = { if output == "" then "[no output]" else (string.gsub(output, "\n$", "")) }
	local function remark(line: string)
		table.insert(lines, `[{line}]`)
	end
	if exit.omitted > 0 and exit.spill then
		remark(`the output, up to 64 MB, is in {exit.spill}`)
	end
	if exit.timed_out then
		remark(`{status} and was killed; raise \`timeout\`, up to {MAX_SECONDS}, or run it in the background`)
	elseif failed then
		remark(status)
	end
	if exit.leftover then
		remark("something that it started is still running, until this session ends; its output is not shown")
	end
	if exit.note then
		remark(exit.note)
	end
	local missed_terminal = no_terminal(command, output)
	if missed_terminal then
		remark(missed_terminal)
	end
	for _, line in exit.blocked do
		remark(line)
	end
	-- Git only warns of a file that it cannot replace, and exits with 0.
	local is_half_done = exit.confined and string.find(output, "unable to unlink", 1, true) ~= nil
	if is_half_done then
		remark(HALF_DONE)
	end
	local is_refused = exit.confined and string.find(output, GIT_REFUSED, 1, true) ~= nil
	if is_half_done or is_refused or #exit.blocked > 0 and failed then
		remark(if agent.permissions == "read-only" then READ_ONLY_CURE else CURE)
	elseif exit.confined and #exit.blocked == 0 and looks_blocked(output, failed) then
		remark(if agent.permissions == "read-only" then READ_ONLY_HINT else SANDBOX_HINT)
	end
	return table.concat(lines, "\n"),
		{ summary = status, error = failed or is_half_done, code = exit.code, signal = exit.signal, spill = exit.spill }
end

--- `data.shown` tells the caller that the user has seen the output.
local function describe_handed_over(ended: HandedOver): (string, any)
	local status = launch.ending(ended)
	local output = text.trim(text.tail(ended.output, MAX_SCROLLBACK))
	local remark = `[it had the user's terminal; {status}]`
	local data = { summary = status, error = ended.code ~= 0, code = ended.code, signal = ended.signal, shown = true }
	return if output == "" then remark else `{output}\n{remark}`, data
end

local function wants_terminal(command: string, call: Call, config: Config): boolean
	return call.typed == text.trim(command)
		and call.agent.permissions ~= "read-only"
		and needs_terminal(command, config.terminal_programs or {})
end

local function run(args: Args, call: Call, config: Config): (string, any)
	local seconds = args.timeout or DEFAULT_SECONDS
	if seconds <= 0 or seconds > MAX_SECONDS then
		error(`invalid: timeout is in seconds, above 0 and at most {MAX_SECONDS}`, 0)
	end
	local ended = if wants_terminal(args.command, call, config) then call.ctx.ui.hand_over(args.command) else nil
	if ended then
		return describe_handed_over(ended)
	end
	local options = launch.options(args.unconfined)
	options.timeout = math.ceil(seconds * 1000)
	options.merge = true
	options.output = call.output
	-- Through the agent's ctx, so that a server started with `&` outlives this call.
	local exit = call.agent.ctx.exec.run(args.command, options)
	return describe_exit(call.agent, args.command, exit, seconds)
end

local plugin: Plugin = {
	name = "tool-bash",
	description = "The bash tool.",
	inject = { "tools", "exec", "ui" },
	permissions = { read = "session", write = "session", exec = "session", net = "session", input = true },
	config = {
		type = "object",
		properties = {
			terminal_programs = {
				type = "array",
				items = { type = "string" },
				description = "More programs that get the terminal in a !command, each with any first arguments",
			},
		},
	},
	apply = function(ctx: Context, config: Config)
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
			prepare = function(args: any): (any, string?)
				return foreign_arguments.bash(args, MAX_SECONDS)
			end,
			touches = function(args: any): Touches?
				return { commands = { args.command } }
			end,
			meta = { kind = "execute" },
			run = function(args: Args, call: Call): (string, any)
				return run(args, call, config)
			end,
		})
	end,
}

return plugin
