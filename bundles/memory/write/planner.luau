--!strict
-- Turns the arguments of memory_write into changes to files. Every check is made here, and nothing is written, so a
-- dry run refuses all that a real one would.

local calendar = require("../vault/calendar")
local hash = require("@wrench/hash")
local journal = require("./journal")
local path = require("@wrench/path")
local raw = require("../vault/raw")
local rules = require("../vault/rules")
local text = require("@wrench/text")
local time = require("@wrench/time")
local uuid = require("./uuid")
local vault = require("../vault/vault")

--- `before` is nil for a new file. With `entry_id`, `content` is appended; otherwise it replaces the file.
export type Change = { path: string, before: string?, content: string, entry_id: string? }
export type Plan = { purpose: string, changes: { Change } }
export type Request = { ctx: Context, root: string, core_min: number, session: string, args: { [string]: any } }

local MAX_TITLE = 180
local MAX_SOURCE = 1000
local MAX_FILE = 4000000

local function invalid(message: string): never
	error(`invalid: {message}`, 0)
end

local function sized(name: string, value: string, most: number): string
	if value == "" or #value > most then
		invalid(`{name} must have 1 to {most} bytes, and has {#value}`)
	end
	return value
end

local function checked_date(date: string): string
	if not string.find(date, "^%d%d%d%d%-%d%d%-%d%d$") or not time.parse(date) then
		invalid(`date must be a real day, written as {calendar.today()}`)
	end
	return date
end

--- The entry whose `key` is `id`, and its day.
local function find_entry(request: Request, key: string, id: string): (any, string)
	local ctx = request.ctx
	for _, match in vault.grep(ctx, `"{key}": ?"{id}"`, `{request.root}/memory/events`, "*.raw.md") do
		for _, entry in raw.parse((vault.text(ctx, match.path))) do
			if (entry :: any)[key] == id then
				return entry, vault.stem(path.basename(match.path))
			end
		end
	end
	return nil, ""
end

local function check_supersedes(request: Request, id: string, date: string)
	if not string.find(id, `^{string.rep("[0-9a-f]", 32)}$`) then
		invalid("supersedes must be an entry's id, 32 hexadecimal digits; memory_recall shows them")
	end
	local entry, stem = find_entry(request, "id", id)
	local successor = find_entry(request, "supersedes", id)
	if not entry then
		error(`not_found: there is no entry {id} to supersede; memory_recall shows the ids`, 0)
	elseif successor then
		error(`conflict: entry {id} has given way to {successor.id}; supersede that one`, 0)
	elseif calendar.age(stem) and stem > date then
		invalid(`entry {id} is from {stem}, so what supersedes it cannot be dated {date}`)
	end
end

--- The path in the vault, and the file's bytes.
local function open(request: Request, target: string): (string, string?)
	local file =
		request.ctx.fs.resolve(if string.sub(target, 1, 2) == "~/" then target else path.join(request.root, target))
	local relative = path.relative(file, request.root)
		or invalid(`{file} is outside the vault {request.root}; give a path such as memory/rules.md`)
	local bytes = vault.bytes(request.ctx, file)
	if bytes and not utf8.len(bytes) then
		-- Recovery runs before the real plan is made, and mends a torn end.
		bytes = raw.without_partial_character(bytes)
		if not utf8.len(bytes) or #journal.unfinished(journal.list(request.ctx, request.root)) == 0 then
			invalid(`{file} is not UTF-8; convert it, or move it away`)
		end
	end
	return relative, bytes
end

local function append(request: Request): Plan
	local args = request.args
	local title = string.gsub(args.title, "[\r\n]+", " ")
	title = sized("title", text.trim(title), MAX_TITLE)
	local body = sized("body", text.trim((string.gsub(args.body, "\r\n?", "\n"))), raw.MAX_BODY)
	local kind = args.kind or "fact"
	local date = checked_date(args.date or calendar.today())
	if (kind == "fact") ~= (args.supersedes == nil) then
		invalid("supersedes goes with kind correction or tombstone, and each of them needs it")
	elseif args.supersedes then
		check_supersedes(request, args.supersedes, date)
	end

	local relative, before = open(request, `memory/events/{date}.raw.md`)
	local id = uuid.v4()
	local entry = raw.format(title, body, {
		id = id,
		ts = time.now() / 1000,
		type = kind,
		source = sized("source", text.trim(args.source), MAX_SOURCE),
		session_id = request.session,
		supersedes = args.supersedes,
	})
	local ending = string.sub(before or "", -1)
	local lead = if ending == "" then `# {date} raw\n\n` elseif ending == "\n" then "" else "\n\n"
	return {
		purpose = "raw-append",
		changes = { { path = relative, before = before, content = lead .. entry, entry_id = id } },
	}
end

--- Adds the change that keeps rules-core.md in step with these rules, if one is needed.
local function with_core(request: Request, changes: { Change }, bytes: string): { Change }
	local content = vault.normalise(bytes)
	local relative, before = open(request, rules.CORE_PATH)
	if not rules.is_current(vault.normalise(before or ""), content, request.core_min) then
		changes[#changes + 1] =
			{ path = relative, before = before, content = rules.core_file(content, request.core_min) }
	end
	return changes
end

local function replace(request: Request): Plan
	local args = request.args
	local relative, before = open(request, args.target)
	local lower = string.lower(relative)
	if string.sub(lower, -7) == ".raw.md" then
		invalid("raw files are append-only; add a correction or tombstone with op raw")
	elseif string.find(`/{relative}`, "/.", 1, true) or string.sub(lower, -3) ~= ".md" then
		invalid(`{relative} is not a note; the target must be a .md file that is not hidden`)
	elseif lower == rules.CORE_PATH then
		invalid(`{rules.CORE_PATH} is generated; replace {rules.PATH}, which brings it up to date`)
	elseif #args.newText > MAX_FILE then
		error(`limit: newText takes at most {MAX_FILE} bytes; split the note`, 0)
	end

	local current = if before then hash.sha256(before) else "absent"
	if args.expectedSha256 and string.lower(args.expectedSha256) ~= current then
		error(`conflict: {relative} is not as expectedSha256 says; read it again, and repeat the dry run`, 0)
	elseif args.apply and before and not args.expectedSha256 then
		invalid(`{relative} exists, so apply needs expectedSha256; a dry run shows it`)
	end
	local changes: { Change } = { { path = relative, before = before, content = args.newText } }
	return {
		purpose = "authorized-replace",
		changes = if relative == rules.PATH then with_core(request, changes, args.newText) else changes,
	}
end

local function cite(request: Request): Plan
	local relative, before = open(request, rules.PATH)
	local cited = rules.cite(before or "", (rules.parse(vault.normalise(before or ""))), request.args.rule)
	local changes: { Change } = { { path = relative, before = before, content = cited } }
	return { purpose = `rule-cite:{request.args.rule}`, changes = with_core(request, changes, cited) }
end

--- Every transaction begins with recovery, so all that is left to do is the core file.
local function recover(request: Request): Plan
	local content = vault.text(request.ctx, `{request.root}/{rules.PATH}`)
	local changes: { Change } = if content == "" then {} else with_core(request, {}, content)
	return { purpose = if #changes > 0 then "sync-rules-core" else "transaction-recovery", changes = changes }
end

local OPERATIONS: { [string]: { plan: (Request) -> Plan, needs: { string }, takes: { string } } } = {
	raw = { plan = append, needs = { "title", "body", "source" }, takes = { "kind", "date", "supersedes" } },
	replace = { plan = replace, needs = { "target", "newText" }, takes = { "expectedSha256" } },
	cite = { plan = cite, needs = { "rule" }, takes = {} },
	recover = { plan = recover, needs = {}, takes = {} },
}

local planner = {}

function planner.plan(request: Request): Plan
	local operation = OPERATIONS[request.args.op]
	local args: { [string]: any } = {}
	-- Some models fill in every argument of a tool, with "" for those that they do not mean.
	for name, value in request.args do
		args[name] = if value == "" and not table.find(operation.needs, name) then nil else value
	end
	request.args = args
	for _, name in operation.needs do
		if args[name] == nil then
			invalid(`op {args.op} needs {name}`)
		end
	end
	for name, value in args do
		local control = type(value) == "string" and string.match(value, "[%z\1-\8\11\12\14-\31]")
		if
			name ~= "op"
			and name ~= "apply"
			and not table.find(operation.needs, name)
			and not table.find(operation.takes, name)
		then
			invalid(`op {args.op} does not take {name}; leave it out`)
		elseif control then
			invalid(string.format("%s holds the control character U+%04X; remove it", name, string.byte(control)))
		end
	end
	return operation.plan(request)
end

return planner
