--!strict
-- Answers `wrench --worktree`, before and after the session.

local path = require("@wrench/path")
local report = require("./report")
local worktrees = require("./worktrees")

local TIMEOUT = 600000

type Request = { name: string?, resumes: boolean? }

local session = {}

local function last_name(ctx: Context): string
	local names: { string } = {}
	for _, name in worktrees.names(ctx) do
		if not string.find(name, "^agent%-") then
			table.insert(names, name)
		end
	end
	if #names ~= 1 then
		local known = if #names > 0 then table.concat(names, ", ") else "none with work in it"
		error(`say which worktree to go on in, as in --worktree=NAME; there is {known}`, 0)
	end
	return names[1]
end

local function open(scope: Context, request: Request): any
	local name = request.name or if request.resumes then last_name(scope) else worktrees.new_name("session")
	local root = worktrees.folder(scope, name)
	local is_claimed = worktrees.claim(scope, name)
	local folder, state
	if scope.fs.stat(root) then
		-- Raises for a folder that is no worktree, where git would work on the user's own checkout.
		local work = worktrees.inspect(scope, name)
		folder = path.join(root, `./{work.prefix}`)
		state = `as you left it, with {report.work(work)}`
	elseif is_claimed then
		folder = worktrees.create(scope, name)
		state = "a copy of the current files, without ignored ones"
	else
		error(`another Wrench is making the worktree {name}; try again`, 0)
	end
	local notice = `Working in the worktree {name}, {state}: {folder}`
	return { name = name, folder = folder, lock = worktrees.lock_file(scope, name), notice = notice }
end

local function close(scope: Context, request: Request): any
	local name = request.name or ""
	local folder = worktrees.folder(scope, name)
	if not worktrees.claim(scope, name) then
		return { notice = `The worktree {name} is still in use by another session: {folder}` }
	end
	local work = worktrees.tidy(scope, name)
	if not work then
		return { notice = `The worktree {name} held no unmerged work, and was removed.` }
	end
	local lines = {
		`The work is in {folder}: {report.work(work)}.`,
		`  Bring it back:  wrench -p '/worktrees apply {name}'   (or diff, or drop)`,
		`  Go on with it:  wrench --worktree={name} --continue`,
	}
	return { notice = table.concat(lines, "\n") }
end

function session.register(ctx: Context)
	local answers: { [string]: (Context, Request) -> any } = { ["worktree/open"] = open, ["worktree/close"] = close }
	for event, answer in answers do
		ctx.on(event, function(request: Request)
			local ok, result = pcall(ctx.scope, function(scope: Context)
				return answer(scope, request)
			end)
			return if ok then result else { error = (string.gsub(result, "^%l+: ", "")) }
		end, { timeout = TIMEOUT })
	end
end

return session
