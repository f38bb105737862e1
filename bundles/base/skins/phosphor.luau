--!strict

local subject_of = require("./subject")

local BRIGHT = "#66ff66"
local GREEN = "#33cc33"
local FAINT = "#2a8f2a"
local AMBER = "#ffb000"
local CELLS = 10

local theme: Theme = {
	styles = {
		accent = `bold {BRIGHT}`,
		muted = FAINT,
		success = BRIGHT,
		warning = AMBER,
		error = `bold {AMBER}`,
		heading = `bold underline {BRIGHT}`,
		code = BRIGHT,
		link = `underline {GREEN}`,
		quote = FAINT,
		reasoning = FAINT,
		added = BRIGHT,
		removed = AMBER,
		keyword = `bold {BRIGHT}`,
		string = GREEN,
		comment = FAINT,
		number = AMBER,
		["function"] = BRIGHT,
		type = BRIGHT,
		border = FAINT,
	},
	prompt = { { text = "READY> ", style = "accent" } },
	spinner = { "|", "/", "-", "\\" },
	bullet = ">>",
	-- In the light it is the printout of that screen, on green-bar paper.
	web = {
		light = {
			background = "#f3faf0",
			surface = "#fbfefa",
			sunken = "#e2f1dd",
			border = "#b3d3ab",
			text = "#10300f",
			muted = "#456b42",
			accent = "#146c14",
			["on-accent"] = "#fbfefa",
			success = "#146c14",
			warning = "#835600",
			error = "#9c4200",
			added = "#146c14",
			removed = "#9c4200",
			keyword = "#146c14",
			string = "#2d5f6b",
			comment = "#456b42",
			number = "#835600",
			font = "var(--mono)",
			radius = "0px",
		},
		dark = {
			background = "#040c04",
			surface = "#081408",
			sunken = "#020702",
			border = "#1a4a1a",
			text = "#4fe04f",
			muted = "#35a835",
			accent = BRIGHT,
			["on-accent"] = "#020702",
			success = BRIGHT,
			warning = AMBER,
			error = AMBER,
			added = BRIGHT,
			removed = AMBER,
			keyword = "#b8ffb8",
			string = GREEN,
			comment = "#35a835",
			number = AMBER,
			font = "var(--mono)",
			radius = "0px",
		},
	},
}

local function status(agent: Agent): Styled?
	local usage = agent.usage()
	local filled = math.min(math.ceil(CELLS * usage.context / usage.context_window), CELLS)
	return { { text = `MEM [{string.rep("#", filled)}{string.rep(".", CELLS - filled)}]`, style = "success" } }
end

local function card(call: CardInput): { title: Styled?, body: Lines? }?
	local about = subject_of(call.args)
	local result = call.result
	if not about then
		return nil
	end
	local title: { { text: string, style: string? } } = {
		{ text = string.upper(call.name), style = "accent" },
		{ text = ` {about}`, style = GREEN },
	}
	if result then
		table.insert(title, {
			text = if result.error then " [FAIL]" else " [ OK ]",
			style = if result.error then "error" else "success",
		})
	end
	return { title = title }
end

return {
	description = "A green screen: ASCII only, capitals, and a gauge for the window",
	theme = theme,
	status = status,
	card = card,
}
