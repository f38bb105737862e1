--!strict
-- Where the vault is, and how its files are found and read.

local path = require("@wrench/path")
local text = require("@wrench/text")

export type Config = { vault: string?, auto_inject: boolean, hot_bytes: number, core_min: number }

type Entry = Stat & { name: string }

local MAX_DEPTH = 8

local vault = {}

vault.SINGLE_NOTES = { "memory/rules.md", "memory/user_profile.md" }

function vault.root(ctx: Context, config: Config): string
	local older = `{ctx.paths.home}/.dsh-memory`
	local root = ctx.fs.resolve(config.vault or if ctx.fs.stat(older) then older else `{ctx.paths.wrench_home}/vault`)
	local stat = ctx.fs.stat(root)
	if stat and stat.kind ~= "dir" then
		error(`invalid: the vault {root} is not a folder; point MEMORY_VAULT at one`, 0)
	end
	return root
end

--- nil if there is no such file.
function vault.bytes(ctx: Context, file: string): string?
	local ok, content = pcall(ctx.fs.read, file, nil)
	if not ok and not string.find(content, "^not_found:") then
		error(content, 0)
	end
	return if ok then content else nil
end

function vault.normalise(content: string): string
	local plain = if string.sub(content, 1, 3) == "\u{FEFF}" then string.sub(content, 4) else content
	return if string.find(plain, "\r", 1, true) then (string.gsub(plain, "\r\n", "\n")) else plain
end

--- The text, with LF and no BOM. A file that is missing or unusable is empty; an unusable one also gives the reason.
function vault.text(ctx: Context, file: string): (string, string?)
	local ok, content = pcall(vault.bytes, ctx, file)
	if not ok then
		return "", tostring(content)
	elseif not utf8.len(content or "") then
		return "", "it is not UTF-8"
	end
	return vault.normalise(content or ""), nil
end

function vault.list(ctx: Context, folder: string): { Entry }
	local stat = ctx.fs.stat(folder)
	return if stat and stat.kind == "dir" then ctx.fs.list(folder) else {}
end

--- No lines if there is no such file or folder.
function vault.grep(ctx: Context, pattern: string, place: string, glob: string): { Match }
	local options: SearchOptions = { path = place, glob = glob, ignored = true }
	return if ctx.fs.stat(place) then (ctx.fs.grep(pattern, options)) else {}
end

function vault.is_note(entry: Entry): boolean
	local name = entry.name
	return entry.kind == "file"
		and string.sub(name, -3) == ".md"
		and string.sub(name, 1, 1) ~= "."
		and not string.find(name, ".tmp-", 1, true)
		and utf8.len(name) ~= nil
end

function vault.is_toolmap(file: string): boolean
	return string.find(string.lower(path.basename(file)), "toolmap", 1, true) ~= nil
end

--- Whether recall and the hot package look at a note with this path.
function vault.is_searched(file: string): boolean
	return table.find(vault.SINGLE_NOTES, file) ~= nil
		or path.dirname(file) == "memory/events"
		or string.find(file, "^memory/index/") ~= nil
		or string.find(file, "^projects/") ~= nil
end

--- Every note below a folder of the vault, by its path in the vault.
function vault.notes(ctx: Context, root: string, folder: string): { [string]: Entry }
	local found: { [string]: Entry } = {}
	local function walk(below: string, depth: number)
		for _, entry in vault.list(ctx, `{root}/{below}`) do
			local is_plain = entry.kind == "dir" and string.sub(entry.name, 1, 1) ~= "." and utf8.len(entry.name) ~= nil
			if vault.is_note(entry) then
				found[`{below}/{entry.name}`] = entry
			elseif is_plain and depth < MAX_DEPTH and (depth == 1 or not entry.link) then
				walk(`{below}/{entry.name}`, depth + 1)
			end
		end
	end
	walk(folder, 1)
	return found
end

--- The folder in projects/ that is named like `cwd`, or like its nearest ancestor.
function vault.project(ctx: Context, root: string, cwd: string): string?
	local folders: { [string]: string } = {}
	for _, entry in vault.list(ctx, `{root}/projects`) do
		if entry.kind == "dir" and utf8.len(entry.name) then
			folders[text.fold(entry.name)] = entry.name
		end
	end
	local nearest: string? = nil
	for name in string.gmatch(text.fold(path.join(cwd)), "[^/\\]+") do
		nearest = folders[name] or nearest
	end
	return nearest
end

--- What the names of a day's event file and raw file share.
function vault.stem(name: string): string
	return string.sub(name, 1, if string.sub(name, -7) == ".raw.md" then -8 else -4)
end

return vault
