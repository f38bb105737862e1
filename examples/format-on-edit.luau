--!strict
-- Format after edit: rewrites a tool's result, and takes its rights from its config.

local path = require("@wrench/path")

--- From an extension to a command, which is given the file's path.
type Config = { formatters: { [string]: { string } } }

local plugin: Plugin = {
	inject = { "exec", "fs" },
	config = {
		type = "object",
		properties = {
			formatters = {
				type = "object",
				additionalProperties = { type = "array", items = { type = "string" }, minItems = 1 },
				default = { go = { "gofmt", "-w" }, py = { "ruff", "format" } },
			},
		},
	},
	permissions = function(config: any): Permissions
		local programs: { string } = {}
		for _, command in (config :: Config).formatters do
			table.insert(programs, command[1])
		end
		return { steer = true, write = { "{workspace}" }, exec = programs }
	end,
	apply = function(ctx: Context, config: Config)
		local function format(file: string, formatter: { string }): string
			local before = ctx.fs.hash(file)
			local command = table.clone(formatter)
			table.insert(command, file)
			local exit = ctx.exec.run(command, { merge = true, timeout = 8000, max_bytes = 2000 })
			if exit.code ~= 0 then
				return `\n{formatter[1]} failed: {if exit.timed_out then "it took too long" else exit.stdout}`
			end
			return if ctx.fs.hash(file) == before
				then ""
				else `\n{formatter[1]} reformatted it; read it before editing.`
		end

		ctx.on("tools/post-execute", function(call: ToolEvent): any
			local is_edit = (call.name == "write" or call.name == "edit") and not call.error
			local formatter = is_edit and config.formatters[path.extension(call.args.path) or ""]
			-- An edit of several places is heard once for each.
			local is_last = not call.part or call.part.index == call.part.count
			if not formatter or not is_last then
				return nil
			end
			-- A listener that raises withholds the result, and the edit has been made.
			local ok, note = pcall(format, call.data.path, formatter)
			return { text = `{call.text}{if ok then note else `\nIt was not formatted: {note}`}` }
		end)
	end,
}

return plugin
