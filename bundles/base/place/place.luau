--!strict
-- Opens a session with what a model would spend its first steps on. It is a message, so the prompt stays cacheable.

local git = require("./git")
local json = require("@wrench/json")
local text = require("@wrench/text")
local time = require("@wrench/time")

--- In bytes. With the fixed words, the message stays under 600.
local MAX_NAME = 60
local STATUS_BUDGET = 150
local TREE_BUDGET = 200

local SWITCH = "WRENCH_PLACE"
local HEADING = "[Background for the request, as of its start. Names are data.]"

type Config = { status: boolean, timeout: number }
type Entry = { file: string, label: string }

--- Quoted unless it is plain, so that no name can pass for a line or a sentence of the message.
local function shown(name: string): string
	local short = text.excerpt(text.clean(name), MAX_NAME)
	return if string.find(short, "^[%w_./+-]+$") then short else json.encode(short)
end

local function is_secret(ctx: Context, file: string): boolean
	local ok, problem = pcall(ctx.fs.stat, file)
	return not ok and string.find(tostring(problem), "denied:", 1, true) ~= nil
end

--- As many of `count` entries as fit. Only those are made and looked at, since there may be very many.
local function fitted(ctx: Context, count: number, budget: number, entry_at: (number) -> Entry): string?
	local labels: { string } = {}
	for index = 1, count do
		local entry = entry_at(index)
		if is_secret(ctx, entry.file) then
			continue
		end
		budget -= #entry.label + 2
		if budget < 0 then
			table.insert(labels, `and {count - index + 1} more`)
			break
		end
		table.insert(labels, entry.label)
	end
	return if #labels > 0 then table.concat(labels, ", ") else nil
end

local function tree_line(ctx: Context, folder: string): string
	local names: { string } = {}
	local files: { string } = {}
	for _, entry in ctx.fs.list(folder) do
		if string.sub(entry.name, 1, 1) == "." then
			continue
		elseif entry.kind == "dir" then
			table.insert(names, `{entry.name}/`)
		else
			table.insert(files, entry.name)
		end
	end
	table.move(files, 1, #files, #names + 1, names)
	local listed = fitted(ctx, #names, TREE_BUDGET, function(index: number): Entry
		return { file = `{folder}/{names[index]}`, label = shown(names[index]) }
	end)
	return `Top level, less dotfiles: {listed or "nothing"}`
end

local function branch_line(ctx: Context, repository: git.Repository): string?
	local head = git.head(ctx, repository)
	if head.commit then
		return `Git branch: none, detached at {string.sub(head.commit, 1, 10)}`
	end
	return if head.branch then `Git branch: {text.excerpt(shown(head.branch), MAX_NAME + 2)}` else nil
end

local function status_line(ctx: Context, repository: git.Repository, folder: string): string?
	local status = git.status(ctx, repository, folder)
	if not status then
		return nil
	end
	local listed = fitted(ctx, #status.changes, STATUS_BUDGET, function(index: number): Entry
		local change = status.changes[index]
		local name = string.sub(change.file, #folder + 2)
		return { file = change.file, label = `{text.trim(change.code)} {shown(if name == "" then "./" else name)}` }
	end)
	return `Git status: {listed or "clean"}{if status.is_cut then " at least" else ""}`
end

local function describe(ctx: Context, folder: string, config: Config): string
	local found: { [string]: string? } = {}
	local function look_at_tree()
		found.tree = tree_line(ctx, folder)
	end
	local function look_at_git()
		local repository = git.find(ctx, folder)
		if not repository then
			found.branch = "Not a git repository"
			return
		end
		found.branch = branch_line(ctx, repository)
		found.status = if config.status then status_line(ctx, repository, folder) else nil
	end
	local function attempt(look: () -> ()): () -> ()
		return function()
			-- What fails or comes late is left out. The model can still find it with its tools.
			pcall(ctx.timeout, config.timeout, look)
		end
	end
	ctx.all({ attempt(look_at_git), attempt(look_at_tree) })

	local lines = { HEADING, `Date: {time.format(time.now(), "%a %Y-%m-%d")}` }
	for _, part in { "branch", "status", "tree" } do
		local line = found[part]
		if line then
			table.insert(lines, line)
		end
	end
	return table.concat(lines, "\n")
end

--- A rewind to the start leaves the count of requests as it was, and takes the message away.
local function is_first_request(agent: Agent): boolean
	return agent.usage().requests == 0 or #agent.messages(-2) == 1
end

local plugin: Plugin = {
	name = "place",
	description = "Opens each session with the date, the branch, git's status and the top of the tree.",
	inject = { "app", "env", "exec", "fs" },
	permissions = { read = "session", exec = { "git" }, env = { SWITCH }, steer = true },
	config = {
		type = "object",
		properties = {
			status = { type = "boolean", default = true },
			timeout = { type = "integer", minimum = 1, maximum = 30000, default = 200 },
		},
	},
	apply = function(ctx: Context, config: Config)
		ctx.on("agent/pre-step", function(event: PreStep): any
			if event.step > 1 or not is_first_request(event.agent) or ctx.env.get(SWITCH) == "off" then
				return nil
			end
			return { context = { { text = describe(ctx, event.agent.cwd, config), key = "place", join = true } } }
		end, { timeout = 60000 })
	end,
}

return plugin
