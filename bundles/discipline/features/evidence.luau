--!strict
-- Runs a verification command, and describes what happened.

local command = require("../lib/command")
local format = require("./format")
local hash = require("@wrench/hash")
local json = require("@wrench/json")
local text = require("@wrench/text")
local time = require("@wrench/time")

local TAIL_BYTES = 1500
local GIT_TIMEOUT = 10000

export type Run = {
	command: string,
	passed: boolean,
	--- Such as "exit code 1" or "timed out after 600 s".
	status: string,
	code: number?,
	ms: number,
	at: number,
	output: string,
	hash: string,
	commit: string?,
	dirty: boolean?,
}

local function git(ctx: Context, words: { string }): string?
	local ok, exit = pcall(function()
		return ctx.exec.run({ "git", "--no-optional-locks", table.unpack(words) }, { timeout = GIT_TIMEOUT })
	end)
	return if ok and exit.code == 0 then text.trim(exit.stdout) else nil
end

local function revision(ctx: Context): (string?, boolean?)
	local commit = git(ctx, { "rev-parse", "--verify", "HEAD" })
	if not commit then
		return nil, nil
	end
	local changes = git(ctx, { "status", "--porcelain", "--", ".", `:!{format.FOLDER}`, `:!{format.LIST}` })
	return commit, changes ~= ""
end

--- How the command ended, and its exit code if that is what ended it. Raises if it did not run to an end, since
--- a denial says nothing about the feature.
local function ending(outcome: ToolOutcome): (string, number?)
	local data: { code: number?, summary: string? } = if type(outcome.data) == "table" then outcome.data else {}
	if not outcome.error then
		if data.code ~= 0 then
			error("failed: the bash tool did not report exit code 0 in data.code, so the feature is unchanged", 0)
		end
		return "exit code 0", 0
	end
	local exited = if data.code then `exit code {data.code}` else nil
	local status = data.summary or exited
	if outcome.denied_by or not status then
		error(`{outcome.text}\n  the command gave no result, so the feature is unchanged`, 0)
	end
	-- A command that times out may catch the signal, and exit with any code.
	return status, if status == exited then data.code else nil
end

local function run(ctx: Context, line: string, seconds: number): Run
	local commit, dirty = revision(ctx)
	local started = time.now()
	local outcome = ctx.tools.try("bash", { command = line, timeout = seconds })
	local ended = time.now()
	local status, code = ending(outcome)
	return {
		command = line,
		passed = not outcome.error,
		status = status,
		code = code,
		ms = math.max(0, math.round(ended - started)),
		at = ended,
		output = outcome.text,
		hash = hash.sha256(outcome.text),
		commit = commit,
		dirty = dirty,
	}
end

--- `commands` are those that the feature has had since work began. The output comes last, so that
--- nothing in it can pass for one of the other lines.
local function describe(done: Run, commands: { string }): string
	local lines = {
		`verify: {(string.gsub(done.command, "\n", "\n  "))}`,
		`result: {done.status}`,
		`duration: {done.ms} ms`,
		`time: {time.format(done.at)}`,
		`commit: {done.commit or "none"}{if done.dirty then " with uncommitted changes" else ""}`,
		`output sha256: {done.hash}`,
	}
	for index = 1, #commands - 1 do
		table.insert(lines, `warning: the command was changed after work began; it was {json.encode(commands[index])}`)
	end
	if command.cannot_fail(done.command) then
		table.insert(lines, "warning: this command succeeds whatever the code does")
	end
	table.insert(lines, `output tail:\n{text.tail(done.output, TAIL_BYTES)}`)
	return table.concat(lines, "\n")
end

local function without_output(evidence: string): string
	return string.split(evidence, "\noutput tail:\n")[1]
end

return { run = run, describe = describe, without_output = without_output }
