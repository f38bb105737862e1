--!strict

return {
	["/clear starts afresh on a clear screen, and the old session can be resumed"] = function(t: Test)
		local old = t.agent.id
		t.screen(200, 24)
		t.turn("hello", { "an old reply" })
		t.type("/clear\n")
		t.lacks(t.screen(), "an old reply")
		t.contains(t.screen(), `/resume {old}`)
		t.type(`/resume {old}\n`)
		t.contains(t.screen(), "an old reply")
	end,

	["/clear with words keeps the session"] = function(t: Test)
		t.type("/clear the cache\n")
		t.contains(t.screen(), "/clear takes nothing")
		t.lacks(t.screen(), "Started")
	end,
}
