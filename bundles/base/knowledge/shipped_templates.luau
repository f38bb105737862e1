--!strict
-- The prompt templates that come with Wrench.

local REVIEW = [[
Review the changes named at the end of this message. If none are, review the uncommitted ones, untracked files included; if there are none, this branch against the one that it left. Change no file.

Read the diff, and then enough of the code around it, its callers and its tests to know what it does. Look for wrong behaviour, broken callers, lost data, security holes and missing tests. Check each suspicion, by running something where you can. Leave out matters of taste, and faults that the changes did not bring.

List the findings, worst first. For each give path:line, the input that shows it, and the cure. If you find none, say so. End with what you did not check.]]

local INIT = [[
Write an AGENTS.md at the root of this project, for a coding agent that has never seen it. If there is one, or a CLAUDE.md, improve that file instead, and keep what is still true.

First read the README, the build and CI files, any rules for other agents, and a sample of the code and tests. Then give:
- what the project is, in a sentence or two
- the commands that build, lint and test it, and run a single test. Try those that are quick and harmless, and say which you did not
- how it is laid out, where the names do not tell
- the conventions and traps that a newcomer would get wrong

It is sent with every request, so keep it under 60 lines. Leave out general advice, secrets, and whatever you did not see for yourself.]]

export type Template = { name: string, description: string, usage: string, body: string }

local shipped: { Template } = {
	{ name = "review", description = "Have the model review changes", usage = "[WHAT]", body = REVIEW },
	{ name = "init", description = "Have the model write an AGENTS.md", usage = "[WISHES]", body = INIT },
}

return shipped
