--!strict
-- Whether a project's own npm script or make target checks anything, itself or through another.

local command = require("../lib/command")
local regex = require("@wrench/regex")
local shell = require("@wrench/shell")
local text = require("@wrench/text")

local RUNS_SCRIPT = [[^(?:npm|pnpm|yarn|bun) (?:run )?(\S+)$]]

type Seen = { [string]: boolean }

local function script_checks(scripts: { [string]: any }, name: string, seen: Seen): boolean
	local script = scripts[name]
	if seen[name] or type(script) ~= "string" or command.cannot_fail(script) then
		return false
	end
	seen[name] = true
	local parsed = shell.parse(script)
	if not parsed then
		return true
	end
	for _, part in parsed.commands do
		local nested = regex.find(RUNS_SCRIPT, table.concat(part.words, " "))
		if nested and scripts[nested.groups[1]] then
			if script_checks(scripts, nested.groups[1], seen) then
				return true
			end
		-- The script that `npm init` writes only says so, and exits.
		elseif not command.is_no_op(part) and part.words[1] ~= "exit" then
			return true
		end
	end
	return false
end

local function target_checks(makefile: string, target: string, seen: Seen): boolean
	local rule = regex.find(`(?m)^{regex.escape(target)}[ \\t]*:([^=\\n].*)?((?:\\n+\\t.*)*)$`, makefile)
	if seen[target] or not rule then
		return false
	end
	seen[target] = true
	local needs, inline = string.match(rule.groups[1], "^([^#;]*);?([^#]*)")
	for need in string.gmatch(needs or "", "%S+") do
		if target_checks(makefile, need, seen) then
			return true
		end
	end
	for _, line in text.lines((string.gsub(`{inline}{rule.groups[2]}`, "\\\n", " "))) do
		-- make ignores the failure of a line that starts with a dash.
		local step = string.match(line, "^[%s@+]*(.*)") or ""
		if string.sub(step, 1, 1) ~= "-" and not command.cannot_fail(step) then
			return true
		end
	end
	return false
end

return { script_checks = script_checks, target_checks = target_checks }
