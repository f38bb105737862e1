local function test_with(t, command)
	t.patch(`[[row]]\nid = "test-status"\nconfig = \{ command = {command} }`)
end

return {
	["the panel appears with the first run, and follows the result"] = function(t)
		test_with(t, '["cat", "wanted"]')
		t.lacks(t.screen(), "cat wanted")
		t.press("f5")
		t.contains(t.screen(), "✗ tests fail · cat wanted")
		t.contains(t.screen(), "wanted: No such file")
		t.write("wanted", "")
		t.press("f5")
		t.contains(t.screen(), "✓ tests pass")
		t.lacks(t.screen(), "No such file")
	end,

	["a program that is missing is named"] = function(t)
		test_with(t, '["no-such-runner"]')
		t.press("f5")
		t.contains(t.screen(), "✗ no tests ran")
		t.contains(t.screen(200), "no-such-runner")
	end,
}
