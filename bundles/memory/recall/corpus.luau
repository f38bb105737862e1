--!strict
-- Keeps the index in line with the vault, and searches it.

local chunks = require("./chunks")
local json = require("@wrench/json")
local path = require("@wrench/path")
local regex = require("@wrench/regex")
local time = require("@wrench/time")
local vault = require("../vault/vault")

--- Part of the index's name, so that a change to how files are cut starts a new one.
local INDEX_VERSION = 3
--- Some file systems keep times this coarsely, so a file this fresh could change again unnoticed.
local MTIME_RESOLUTION = 2000
local MAX_LITERAL_FILES = 20

local PLACES = { "projects", "memory/events", "memory/index", table.unpack(vault.SINGLE_NOTES) }

local corpus = {}

local function name_of(root: string): string
	return `{INDEX_VERSION}:{root}`
end

local function read(ctx: Context, root: string, source: string): { Document }
	return json.array(chunks.read(ctx, root, source))
end

--- Returns the number of files, and the version of each source.
local function scan_versions(ctx: Context, root: string): (number, { [string]: string })
	local versions: { [string]: string } = {}
	local files = 0
	local now = time.now()
	local function add_file(source: string, stat: Stat, name: string)
		local version = `{versions[source] or ""}{#name}:{stat.size}:{stat.modified} `
		versions[source] = if math.abs(now - stat.modified) < MTIME_RESOLUTION
			then `{version}{now} {os.clock()}`
			else version
		files += 1
	end

	for _, entry in vault.list(ctx, `{root}/memory/events`) do
		if vault.is_note(entry) then
			-- A day's two files are one source, as its entries are matched with its events.
			add_file(vault.stem(entry.name), entry, entry.name)
		end
	end
	for _, folder in { "memory/index", "projects" } do
		for file, entry in vault.notes(ctx, root, folder) do
			add_file(file, entry, entry.name)
		end
	end
	for _, file in vault.SINGLE_NOTES do
		local stat = ctx.fs.stat(`{root}/{file}`)
		if stat then
			add_file(file, stat, file)
		end
	end
	return files, versions
end

local function fingerprint_of(ctx: Context, root: string): string?
	local paths: { string } = {}
	for index, place in PLACES do
		paths[index] = `{root}/{place}`
	end
	return ctx.fs.fingerprint(paths)
end

--- Returns the number of files.
local function sync(ctx: Context, root: string, fingerprint: string?): number
	local files, versions = scan_versions(ctx, root)
	ctx.index.sync(name_of(root), versions, function(source: string): { Document }
		return read(ctx, root, source)
	end, fingerprint and `{fingerprint} {files}`)
	return files
end

--- Returns what `search` finds in an index that is in line with the vault, and the number of files. The vault has
--- seldom changed and checking takes as long as looking, so both start at once, and `search` runs again if it has.
function corpus.with_fresh_index(ctx: Context, root: string, search: () -> any): (any, number)
	local fingerprint: string? = nil
	local indexed: string? = nil
	local files: string? = nil
	local found: any = nil
	ctx.all({
		function()
			fingerprint = fingerprint_of(ctx, root)
		end,
		function()
			indexed, files = string.match(ctx.index.stamp(name_of(root)) or "", "^(%x+) (%d+)$")
			found = indexed and search()
		end,
	})
	if fingerprint and indexed == fingerprint then
		return found, tonumber(files) :: number
	end
	local count = sync(ctx, root, fingerprint)
	return search(), count
end

--- Returns the number of files.
function corpus.rebuild(ctx: Context, root: string): number
	ctx.index.sync(name_of(root), {}, function(): { Document }
		return {}
	end)
	return sync(ctx, root, fingerprint_of(ctx, root))
end

function corpus.search(
	ctx: Context,
	root: string,
	words: string,
	limit: number
): ({ Hit }, { documents: number, matches: number })
	return ctx.index.search(name_of(root), words, limit)
end

--- The first few sources with a line that matches.
local function sources_with(ctx: Context, root: string, pattern: string): { string }
	local searches: { () -> { Match } } = {}
	for index, place in PLACES do
		searches[index] = function(): { Match }
			return vault.grep(ctx, pattern, `{root}/{place}`, "*.md")
		end
	end
	local sources: { string } = {}
	local indexed: { [string]: string }? = nil
	for _, matches in ctx.all(searches) do
		for _, match in matches do
			local file = path.relative(path.join(ctx.paths.workspace, match.path), root) or ""
			local source: string = if path.dirname(file) == "memory/events"
				then vault.stem(path.basename(file))
				else file
			local versions: { [string]: string } = indexed or select(2, scan_versions(ctx, root))
			indexed = versions
			if versions[source] and not table.find(sources, source) and #sources < MAX_LITERAL_FILES then
				table.insert(sources, source)
			end
		end
	end
	return sources
end

--- The documents that hold this very text, for what the index cannot find: part of a word, or only signs.
function corpus.literal(ctx: Context, root: string, phrase: string): { Hit }
	local hits: { Hit } = {}
	local pattern = `(?i){regex.escape(phrase)}`
	-- A word in the middle of the text would be whole, and so the index would have found it.
	if #ctx.index.tokens(phrase) > 2 then
		return hits
	end
	for _, source in sources_with(ctx, root, pattern) do
		for _, document in read(ctx, root, source) do
			local ids = document.data.ids
			if regex.test(pattern, document.text) or (ids and table.find(ids, phrase)) then
				local hit: any = { text = document.text, data = document.data, source = source, score = 0 }
				table.insert(hits, hit :: Hit)
			end
		end
	end
	return hits
end

return corpus
