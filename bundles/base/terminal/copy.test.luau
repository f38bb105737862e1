--!strict

local REPLY = "Two ways:\n\n````md\n```\ninner\n```\n````\n\n1. Or:\n   ~~~py\n   if x:\n       y()\n   ~~~"

local function copied(t: Test, line: string): string?
	t.type(`{line}\n`)
	local last = nil
	for _, cue in t.cues do
		last = if cue.kind == "copy" then cue.text else last
	end
	return last
end

return {
	["/copy takes the last reply, or one of its code blocks"] = function(t: Test)
		t.turn("go", { REPLY })
		t.equal(copied(t, "/copy"), REPLY)
		t.equal(copied(t, "/copy 1"), "```\ninner\n```")
		t.equal(copied(t, "/copy 2"), "if x:\n    y()")
	end,

	["/copy says why it copies nothing"] = function(t: Test)
		t.contains(t.command("/copy"), "no reply to copy")
		t.turn("go", { REPLY })
		t.fails(function()
			t.command("/copy")
		end, "no terminal")
		t.equal(copied(t, "/copy 3"), nil)
		t.contains(t.screen(), "/copy 1 to /copy 2")
	end,
}
