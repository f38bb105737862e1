--!strict
-- Recognises the common ways in which a check succeeds whatever the code does. It cannot find them all.

local regex = require("@wrench/regex")
local shell = require("@wrench/shell")

local NO_OPS: { [string]: boolean } =
	{ ["true"] = true, [":"] = true, echo = true, printf = true, sleep = true, pwd = true, set = true, cd = true }

--- How the gate that init writes says that it has nothing to run. The audit looks for these words.
local NO_CHECK = "No check is set up yet"

local FAILURE_IGNORED = [[^[^;\n]*\|\|\s*(true|:|exit 0|echo\b[^|&;()]*)\s*$]]
local TRAILING_NO_OP = [[;\s*(true|:|exit 0|echo\b[^|&;()\n]*)\s*$]]
local STATUS_LOST_IN_PIPE = [[^(cd [^;&\n|]*&&)?([^;&\n|]|>&)*\|\s*(tail|head|tee|cat)\b[^|&;'"()\n]*$]]
local IN_BACKGROUND = [[^[^;\n]*[^&\\]&\s*$]]

local function is_no_op(command: ShellCommand): boolean
	local program = command.words[1]
	if program == "exit" then
		return (command.words[2] or "0") == "0"
	end
	return NO_OPS[program or ":"] == true
end

local function cannot_fail(line: string): boolean
	local parsed = shell.parse(line)
	if not parsed then
		return false
	end
	local checks = false
	local exits = false
	for _, command in parsed.commands do
		checks = checks or not is_no_op(command)
		exits = exits or command.words[1] == "set" or (command.words[1] == "exit" and not is_no_op(command))
	end
	if not checks or exits then
		return not checks
	end
	local ends_with_no_op = is_no_op(parsed.commands[#parsed.commands]) and regex.test(TRAILING_NO_OP, line)
	return ends_with_no_op
		or regex.test(FAILURE_IGNORED, line)
		or regex.test(STATUS_LOST_IN_PIPE, line)
		or regex.test(IN_BACKGROUND, line)
end

return { NO_CHECK = NO_CHECK, cannot_fail = cannot_fail, is_no_op = is_no_op }
