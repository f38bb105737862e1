--!strict
-- A panel and a key: F5 runs the tests, and their result stays above the editor.

local text = require("@wrench/text")

type Config = { command: { string } }

local FAILURE_LINES = 5
local OPTIONS: ExecOptions = { merge = true, max_bytes = 8000 }

local function heading(words: string, style: string, command: string): Styled
	return { { text = `  {words}`, style = style }, { text = ` · {command}`, style = "muted" } }
end

local function report(exit: Exit, command: string): { Styled }
	if exit.code == 0 then
		return { heading("✓ tests pass", "success", command) }
	end
	local lines: { Styled } = { heading("✗ tests fail", "error", command) }
	local output = text.lines(text.trim(exit.stdout))
	for index = math.max(#output - FAILURE_LINES + 1, 1), #output do
		lines[#lines + 1] = { { text = `    {output[index]}`, style = "muted" } }
	end
	return lines
end

local plugin: Plugin = {
	inject = { "exec", "ui" },
	config = {
		type = "object",
		properties = {
			command = { type = "array", items = { type = "string" }, minItems = 1, default = { "make", "test" } },
		},
	},
	-- The key needs `input`. A panel needs no right.
	permissions = function(config: any): Permissions
		return { input = true, exec = { config.command[1] }, write = { "{workspace}" } }
	end,
	apply = function(ctx: Context, config: Config)
		local command = table.concat(config.command, " ")
		local is_running = false
		local result: { Styled } = {}

		-- It is drawn again whenever the plugin has run, so `draw` only shows the state. With no lines, it is hidden.
		ctx.ui.panel({
			name = "tests",
			draw = function(): Lines?
				return if is_running then { heading("● tests run", "accent", command) } else result
			end,
		})
		ctx.ui.key({
			key = "f5",
			name = "run-tests",
			description = "Run the tests",
			-- The user types on while this waits.
			run = function(): boolean?
				if not is_running then
					is_running = true
					local ran, exit = pcall(ctx.exec.run, config.command, OPTIONS)
					is_running = false
					result = if ran
						then report(exit, command)
						else { heading("✗ no tests ran", "error", tostring(exit)) }
				end
				return true
			end,
		})
	end,
}

return plugin
