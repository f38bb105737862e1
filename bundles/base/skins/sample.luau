--!strict
-- A few lines of a session in a theme's colours, while another theme may be in force.

local styled = require("@wrench/styled")

local STANDARD: { [string]: string } = {
	accent = "cyan",
	muted = "dim",
	success = "green",
	warning = "yellow",
	error = "red",
	heading = "bold",
	code = "cyan",
	added = "green",
	removed = "red",
	keyword = "magenta",
	string = "green",
	comment = "dim",
}

local function sample(theme: Theme): { Styled }
	local styles: { [string]: string } = theme.styles or {}
	local function span(content: string, role: string?): { text: string, style: string? }
		return { text = content, style = if role then styles[role] or STANDARD[role] else nil }
	end

	local prompt = styled.plain(theme.prompt or "› ")
	local bullet = `{theme.bullet or "●"} `
	local lines: { StyledLine } = {
		{ span(prompt, "accent"), { text = "Greet the world", style = "bold" } },
		{ span(bullet, "success"), span("edit "), span("hello.py", "muted") },
		{ span('  - return "hi"', "removed") },
		{
			span("  + ", "added"),
			span("return ", "keyword"),
			span('"hello"', "string"),
			span("  # at last", "comment"),
		},
		{ span(bullet, "error"), span("bash "), span("pytest", "muted"), span("  1 warning", "warning") },
		{ span("Done. ", "heading"), span("See "), span("greet()", "code"), span(".") },
	}
	return lines :: any
end

return sample
