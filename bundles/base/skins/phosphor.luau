--!strict

local subject = require("./subject")

local BRIGHT, GREEN, FAINT, AMBER = "#66ff66", "#33cc33", "#2a8f2a", "#ffb000"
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
	},
	prompt = { { text = "READY> ", style = "accent" } },
	spinner = { "|", "/", "-", "\\" },
	bullet = ">>",
}

local function status(agent: Agent): Styled?
	local usage = agent.usage()
	local filled = math.min(math.ceil(CELLS * usage.context / usage.window), CELLS)
	return { { text = `MEM [{string.rep("#", filled)}{string.rep(".", CELLS - filled)}]`, style = "success" } }
end

local function card(call: CardInput): { title: Styled?, body: Styled? }?
	local about, result = subject(call.args), call.result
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

return { theme = theme, status = status, card = card }
