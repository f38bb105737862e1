--!strict

local path = require("@wrench/path")
local subject_of = require("./subject")

local INK = "#1f4e8c"
local PENCIL = "#77736b"
local RED = "#b3261e"
local GREEN = "#2e6b34"
local SEPIA = "#8a5a1c"
local SERIF = 'Charter, "Bitstream Charter", Georgia, serif'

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
		["function"] = "bold",
		type = INK,
		border = PENCIL,
	},
	prompt = { { text = "¶ ", style = "accent" } },
	spinner = { "·  ", "·· ", "···", " ··", "  ·", "   " },
	bullet = "—",
	web = {
		light = {
			background = "#faf6ec",
			surface = "#fffdf6",
			sunken = "#f2ecdd",
			border = "#ddd3bd",
			text = "#2b2720",
			muted = "#6b665c",
			accent = INK,
			["on-accent"] = "#fffdf6",
			success = GREEN,
			warning = SEPIA,
			error = RED,
			added = GREEN,
			removed = RED,
			keyword = INK,
			string = GREEN,
			comment = "#6b665c",
			number = SEPIA,
			font = SERIF,
			radius = "3px",
		},
		dark = {
			background = "#211e19",
			surface = "#29251f",
			sunken = "#1b1814",
			border = "#403a2f",
			text = "#e9e1d0",
			muted = "#a69e8d",
			accent = "#94b8ea",
			["on-accent"] = "#1b1814",
			success = "#93c58f",
			warning = "#dcb070",
			error = "#f0948a",
			added = "#93c58f",
			removed = "#f0948a",
			keyword = "#94b8ea",
			string = "#93c58f",
			comment = "#a69e8d",
			number = "#dcb070",
			font = SERIF,
			radius = "3px",
		},
	},
}

local function status(agent: Agent): Styled?
	return { { text = `§ {path.basename(agent.cwd)}`, style = `italic {INK}` } }
end

local function card(call: CardInput): { title: Styled?, body: Lines? }?
	local verbs = VERBS[call.name]
	local about = subject_of(call.args)
	local result = call.result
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

return {
	description = "Ink on a light terminal: quiet colours, and calls told in words",
	theme = theme,
	status = status,
	card = card,
}
