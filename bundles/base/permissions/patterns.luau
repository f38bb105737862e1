--!strict
-- The patterns between a rule's brackets. `broad` is for denies and asks, which err on the side of matching.

local path = require("@wrench/path")
local wildcard = require("../lib/wildcard")

local patterns = {}

--- "cargo *" matches a bare "cargo" too. "cargo:*" is how other agents write that, and may also be meant as written.
function patterns.command(pattern: string, command: string): boolean
	if string.sub(pattern, -2) == ":*" and patterns.command(`{string.sub(pattern, 1, -3)} *`, command) then
		return true
	end
	return wildcard(pattern, command) or (string.sub(pattern, -2) == " *" and wildcard(pattern, `{command} `))
end

--- A pattern with no port matches any port.
function patterns.host(pattern: string, host: string): boolean
	local wanted = string.lower(pattern)
	return wildcard(wanted, host) or wildcard(wanted, (string.gsub(host, ":%d*$", "")))
end

--- The folder that a pattern starts from, and the glob below it. The folder's own name is never read as a glob.
local function anchored(paths: Paths, pattern: string, broad: boolean): (string, string)
	local glob = string.gsub(pattern, "(.)/$", "%1")
	if glob == "~" or string.sub(glob, 1, 2) == "~/" then
		return paths.home, string.sub(glob, 3)
	elseif string.sub(glob, 1, 1) == "/" then
		return "/", string.sub(glob, 2)
	elseif not string.find(glob, "/", 1, true) and glob ~= "." and glob ~= ".." then
		glob = `**/{glob}`
	end
	return if broad and string.sub(glob, 1, 3) == "**/" then "/" else paths.workspace, glob
end

local function is_below(folder: string, glob: string, file: string): boolean
	local rest = if file == folder then "" else path.relative(file, folder)
	if not rest then
		return false
	end
	return glob == "" or glob == "**" or path.matches(glob, rest) or path.matches(`{glob}/**`, rest)
end

local function matches_path(ctx: Context, paths: Paths, pattern: string, file: string, broad: boolean): boolean
	local root, glob = anchored(paths, pattern, broad)
	local fixed = if string.find(glob, "[*?[{]") then string.match(glob, "^[^*?[{]*/") or "" else glob
	local rest = string.sub(glob, #fixed + 1)
	local folder = path.join(root, `./{fixed}`)
	-- An allow follows no link inside the workspace, where a command could have put one.
	if is_below(folder, rest, file) then
		return true
	end
	return (broad or not path.relative(folder, paths.workspace)) and is_below(ctx.fs.resolve(folder), rest, file)
end

--- The files that this one is a copy of, if it lies in a worktree. That holds the whole checkout, of which the
--- workspace may be a subfolder, so each folder above could be the top.
local function originals(file: string): { string }
	local workspace = string.match(file, "^(.-)/%.wrench%-worktrees/")
	local rest = workspace and string.match(file, "^.*/%.wrench%-worktrees/[^/]+/(.*)$")
	if not workspace or not rest then
		return {}
	end
	local files: { string } = {}
	local top = workspace
	while top ~= "/" and top ~= "" do
		if path.relative(path.join(top, rest), workspace) then
			table.insert(files, path.join(top, rest))
		end
		top = path.dirname(top)
	end
	return files
end

--- A pattern that matches a folder matches all that is in it. A deny or an ask holds in the user's files and in each
--- worktree alike, wherever the agent works.
function patterns.path(ctx: Context, pattern: string, file: string, broad: boolean): boolean
	local paths = ctx.paths
	if matches_path(ctx, paths, pattern, file, broad) then
		return true
	elseif not broad then
		return false
	end
	local others = originals(file)
	if paths.origin then
		paths = table.clone(paths)
		paths.workspace = paths.origin :: string
		table.insert(others, file)
	end
	for _, other in others do
		if matches_path(ctx, paths, pattern, other, broad) then
			return true
		end
	end
	return false
end

return patterns
