--!strict

local TEXT = [[
# Discipline
In a repository with a feature list (agent_discipline_init makes one, if the user wants it):
- Start: read PROGRESS.md and session-handoff.md, call get_feature, and check that the baseline passes.
- Work on one feature at a time, within its scope. Give it a verification command that fails until it is done, then set it in_progress with update_feature. Record other work as new features.
- Done means that verify_feature passed. Never weaken a check to pass it. If stuck, set blocked, with what would unblock it.
- Never edit feature_list.json or .harness/features/.
- End: overwrite PROGRESS.md and session-handoff.md, say what is unverified, and leave a clean state. Do not rush when context runs low: hand off.]]

local plugin: Plugin = {
	name = "discipline-prompt",
	description = "Tells the agent how a session starts and ends, and when work is done.",
	inject = { "prompt" },
	permissions = { steer = true },
	apply = function(ctx: Context)
		ctx.prompt.section({ name = "agent-discipline", order = -90, text = TEXT })
	end,
}

return plugin
