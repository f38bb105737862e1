local function write(path)
	return { calls = { { name = "write", args = { path = path, content = "x" } } } }
end

local function check_for_a_file(t)
	t.patch('[[row]]\nid = "check-before-stop"\nconfig = { command = ["ls", "wanted"], tries = 2 }')
end

return {
	["the turn goes on until the check passes"] = function(t)
		check_for_a_file(t)
		t.equal(t.turn("Go", { write("other"), "Done.", write("wanted"), "Mended." }).text, "Mended.")
		local sent = t.requests[3].messages
		t.contains(sent[#sent].text, "ls wanted fails")
	end,

	["it gives up after its tries"] = function(t)
		check_for_a_file(t)
		t.equal(t.turn("Go", { write("other"), "One.", "Two.", "Three." }).text, "Three.")
	end,

	["a turn with no edit is not checked"] = function(t)
		check_for_a_file(t)
		t.equal(t.turn("Hello", { "Hi." }).status, "done")
		t.equal(#t.requests, 1)
	end,
}
