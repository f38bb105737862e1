--!strict
-- Recognises the common ways in which a check succeeds whatever the code does. It cannot find them all.

local regex = require("@wrench/regex")
local shell = require("@wrench/shell")

local IDLE: { [string]: boolean } =
	{ ["true"] = true, [":"] = true, echo = true, printf = true, sleep = true, pwd = true, set = true, cd = true }

--- How the gate that init writes says that it has nothing to run. The audit looks for these words.
local NO_CHECK = "No check is set up yet"

local SWALLOWED = [[^[^;\n]*\|\|\s*(true|:|exit 0|echo\b[^|&;()]*)\s*$]]
local OUTLASTED = [[;\s*(true|:|exit 0|echo\b[^|&;()\n]*)\s*$]]
local PIPED_AWAY = [[^(cd [^;&\n|]*&&)?([^;&\n|]|>&)*\|\s*(tail|head|tee|cat)\b[^|&;'"()\n]*$]]
local DETACHED = [[^[^;\n]*[^&\\]&\s*$]]

local function is_idle(command: ShellCommand): boolean
	local program = command.words[1]
	if program == "exit" then
		return (command.words[2] or "0") == "0"
	end
	return IDLE[program or ":"] == true
end

local function cannot_fail(line: string): boolean
	local parsed = shell.parse(line)
	if not parsed then
		return false
	end
	local checks, exits = false, false
	for _, command in parsed.commands do
		checks = checks or not is_idle(command)
		exits = exits or command.words[1] == "set" or (command.words[1] == "exit" and not is_idle(command))
	end
	if not checks or exits then
		return not checks
	end
	local ends_idly = is_idle(parsed.commands[#parsed.commands]) and regex.test(OUTLASTED, line)
	return ends_idly or regex.test(SWALLOWED, line) or regex.test(PIPED_AWAY, line) or regex.test(DETACHED, line)
end

return { NO_CHECK = NO_CHECK, cannot_fail = cannot_fail, is_idle = is_idle }
