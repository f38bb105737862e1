--!strict
-- Splits a tool call or an approval into the parts that rules judge one by one.

local analyse = require("./shell_line")
local path = require("@wrench/path")

export type Part = {
	--- The kind of rule that speaks of it: "bash", "read", "write" or "fetch". "call" is a call with none of these.
	kind: string,
	--- What an allow must match: a command, a resolved path or a host.
	text: string,
	--- Other ways to write it, which a deny or an ask may match too.
	forms: { string },
	--- Known only at run time, so no rule allows it.
	unsure: boolean?,
	--- A place that only the user may open, so no rule allows it.
	protected: boolean?,
	--- The kind comes from an argument's name or the tool's own word, so only an allow that names the tool counts.
	guessed: boolean?,
}

local KINDS: { [string]: string } = {
	bash = "bash",
	job = "bash",
	job_start = "bash",
	read = "read",
	grep = "read",
	glob = "read",
	write = "write",
	edit = "write",
	fetch = "fetch",
}

local parts = {}

function parts.join(first: { Part }, second: { Part }): { Part }
	return table.move(second, 1, #second, #first + 1, table.clone(first))
end

function parts.of_path(ctx: Context, kind: string, file: string): Part
	-- The name counts as well as its target: a rule for .env holds where .env is a link.
	return { kind = kind, text = ctx.fs.resolve(file), forms = { path.join(ctx.paths.workspace, file) } }
end

--- Takes a URL, or a host with an optional port.
function parts.of_address(address: string): Part
	local rest = string.gsub(string.lower(address), "^%s*https?:[/\\]*", "")
	local authority = string.gsub(string.match(rest, "^[^/\\?#]*") or "", "^.*@", "")
	local port = string.match(authority, ":%d*$") or ""
	local host = string.gsub(string.sub(authority, 1, #authority - #port), "%.$", "")
	-- Escapes and other scripts can spell a host in more than one way.
	local plain = string.find(host, "^[%w._-]+$") or string.find(host, "^%[[%x:]+%]$")
	return { kind = "fetch", text = host .. port, forms = { host }, unsure = not plain }
end

--- The host never lets a plugin approve a write to these, but cannot see into a command that runs unconfined.
local function is_protected(ctx: Context, file: string): boolean
	return string.find(file, "/%.git%f[/%z]") ~= nil
		or string.find(file, "/%.wrench%f[/%z]") ~= nil
		or path.relative(file, ctx.fs.resolve(ctx.paths.wrench_home)) ~= nil
end

function parts.of_line(ctx: Context, script: string): { Part }
	local commands, writes = analyse(script, ctx.paths)
	local found: { Part } = {}
	for _, command in commands do
		found[#found + 1] = { kind = "bash", text = command.text, forms = command.forms, unsure = command.unsure }
	end
	for _, write in writes do
		local part = parts.of_path(ctx, "write", write.path)
		part.unsure = write.unsure
		part.protected = is_protected(ctx, part.text)
		table.insert(found, part)
	end
	return found
end

--- The path that a call's `path` argument stands for, and whether it is read or written.
local function path_argument(tool: string, args: { [string]: any }, read_only: boolean): (string?, string)
	local file = if KINDS[tool] == "read" and (args.path or "") == "" then "." else args.path
	local kind = if read_only or KINDS[tool] == "read" then "read" else "write"
	return if type(file) == "string" and file ~= "" then file else nil, kind
end

--- Any tool's `command`, `path` or `url` is judged, so that a second shell tool is no way round a deny.
function parts.of_call(ctx: Context, tool: string, args: { [string]: any }, read_only: boolean): { Part }
	local found: { Part } = if type(args.command) == "string" then parts.of_line(ctx, args.command) else {}
	local file, kind = path_argument(tool, args, read_only)
	if file then
		table.insert(found, parts.of_path(ctx, kind, file))
	end
	if type(args.url) == "string" then
		table.insert(found, parts.of_address(args.url))
	end
	for _, part in found do
		part.guessed = not KINDS[tool]
	end

	if #found == 0 then
		local values: { string } = {}
		for _, value in args do
			if type(value) == "string" then
				table.insert(values, value)
			end
		end
		return { { kind = "call", text = tool, forms = values } }
	end
	return found
end

--- What the tool says that the call touches, less what `of_call` finds in its arguments.
function parts.of_touches(ctx: Context, tool: string, args: any, read_only: boolean, declared: Touches?): { Part }
	local touches: Touches = declared or {}
	local found: { Part } = {}
	local argument, argument_kind = path_argument(tool, args, read_only)

	local function add_paths(kind: string, files: { string }?)
		for _, file in files or {} :: { string } do
			if file ~= "" and (file ~= argument or kind ~= argument_kind) then
				table.insert(found, parts.of_path(ctx, kind, file))
			end
		end
	end
	add_paths("read", touches.reads)
	add_paths("write", touches.writes)
	for _, command in touches.commands or {} :: { string } do
		if command ~= args.command then
			found = parts.join(found, parts.of_line(ctx, command))
		end
	end
	for _, part in found do
		part.guessed = not KINDS[tool]
	end
	return found
end

local function is_read_only(ctx: Context, name: string): boolean
	for _, tool in ctx.tools.list({ parameters = false }) do
		if tool.name == name then
			return tool.read_only
		end
	end
	return false
end

--- `of_touches`, for an approval of a whole call.
function parts.declared(ctx: Context, approval: Approval): { Part }
	if approval.kind ~= "tool" or not approval.touches then
		return {}
	end
	local tool = approval.subject
	return parts.of_touches(ctx, tool, approval.args or {}, is_read_only(ctx, tool), approval.touches)
end

function parts.of_approval(ctx: Context, approval: Approval): { Part }
	if approval.kind == "command" then
		return parts.of_line(ctx, approval.subject)
	elseif approval.kind == "write" then
		return { parts.of_path(ctx, "write", approval.subject) }
	elseif approval.kind == "net" then
		return { parts.of_address(approval.subject) }
	end
	return parts.of_call(ctx, approval.subject, approval.args or {}, is_read_only(ctx, approval.subject))
end

return parts
