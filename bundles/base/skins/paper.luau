--!strict

local path = require("@wrench/path")
local subject = require("./subject")

local INK, PENCIL, RED, GREEN, SEPIA = "#1f4e8c", "#77736b", "#b3261e", "#2e6b34", "#8a5a1c"

--- While it runs, and once it has.
local VERBS: { [string]: { string } } = {
	read = { "Reading", "Read" },
	write = { "Writing", "Wrote" },
	edit = { "Editing", "Edited" },
	bash = { "Running", "Ran" },
	grep = { "Searching for", "Searched for" },
	glob = { "Listing", "Listed" },
}

local theme: Theme = {
	styles = {
		accent = INK,
		muted = PENCIL,
		success = GREEN,
		warning = SEPIA,
		error = `bold {RED}`,
		heading = `bold {INK}`,
		code = SEPIA,
		link = `underline {INK}`,
		quote = `italic {PENCIL}`,
		reasoning = `italic {PENCIL}`,
		added = GREEN,
		removed = RED,
		keyword = INK,
		string = GREEN,
		comment = `italic {PENCIL}`,
		number = SEPIA,
	},
	prompt = { { text = "¶ ", style = "accent" } },
	spinner = { "·  ", "·· ", "···", " ··", "  ·", "   " },
	bullet = "—",
}

local function status(agent: Agent): Styled?
	return { { text = `§ {path.basename(agent.cwd)}`, style = `italic {INK}` } }
end

local function card(call: CardInput): { title: Styled?, body: Styled? }?
	local verbs, about, result = VERBS[call.name], subject(call.args), call.result
	if not verbs or not about then
		return nil
	end
	local failed = result ~= nil and result.error
	local title: Styled = {
		{ text = `{verbs[if result and not failed then 2 else 1]} `, style = `italic {PENCIL}` },
		{ text = about, style = "accent" },
		{ text = if failed then " failed" else "", style = "error" },
	}
	return { title = title }
end

return { theme = theme, status = status, card = card }
