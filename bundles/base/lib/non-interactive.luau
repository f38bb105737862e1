--!strict
-- Variables for the agent's commands, where nobody can answer an editor, a pager or a password prompt.

return {
	EDITOR = "true",
	VISUAL = "true",
	GIT_EDITOR = "true",
	GIT_SEQUENCE_EDITOR = "true",
	PAGER = "cat",
	GIT_PAGER = "cat",
	MANPAGER = "cat",
	GIT_TERMINAL_PROMPT = "0",
	GCM_INTERACTIVE = "never",
	SSH_ASKPASS_REQUIRE = "never",
	DEBIAN_FRONTEND = "noninteractive",
	TERM = "dumb",
}
