--!strict
-- A picker with a preview: /branch switches to a git branch.

local text = require("@wrench/text")

local function git(ctx: Context, ...: string): { string }
	local exit = ctx.exec.run({ "git", ... })
	if exit.code ~= 0 then
		error(`failed: {text.trim(exit.stderr)}`, 0)
	end
	return text.lines(exit.stdout)
end

local function commits(ctx: Context, branch: string): Lines
	local lines: { Styled } = {}
	for index, line in git(ctx, "log", "-8", "--format=%h %s", `refs/heads/{branch}`, "--") do
		local hash, subject = string.match(line, "^(%x+)(.*)")
		lines[index] = { { text = hash or "", style = "muted" }, { text = subject or "" } }
	end
	return lines
end

local function pick_branch(ctx: Context): Item?
	local items: { Item } = {}
	local current: number? = nil
	local format = "--format=%(HEAD)%(refname:lstrip=2) %(committerdate:relative)"
	for index, line in git(ctx, "for-each-ref", "--sort=-committerdate", format, "refs/heads") do
		local mark, name, age = string.match(line, "^(.)(%S+) (.*)")
		items[index] = { label = name or "", detail = age }
		current = if mark == "*" then index else current
	end
	-- It waits for the user. Where there is no screen, it asks a plain question.
	return ctx.ui.pick({
		title = "Switch to a branch",
		items = items,
		selected = current,
		-- Called for the selected item only. It may wait for a program, but not write.
		preview = function(item: Item): Lines?
			return commits(ctx, item.label)
		end,
	})
end

local plugin: Plugin = {
	inject = { "commands", "exec", "ui" },
	-- A picker needs no right. These are for git.
	permissions = { exec = { "git" }, write = { "{workspace}" } },
	apply = function(ctx: Context)
		ctx.commands.register({
			name = "branch",
			description = "Switch to a git branch",
			run = function(): string?
				local chosen = pick_branch(ctx)
				if not chosen then
					return "No branch was picked."
				end
				git(ctx, "switch", "--", chosen.label)
				return `Now on \`{chosen.label}\`.`
			end,
		})
	end,
}

return plugin
