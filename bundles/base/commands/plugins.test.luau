local function has_tool(t, name)
	return t.command("/tools"):find(`| \`{name}\``, 1, true) ~= nil
end

return {
	["/plugins shows each layer with state, cost, rights and effects"] = function(t)
		local output = t.command("/plugins")
		t.contains(output, "base\n├─ ")
		assert(output:find("tool%-read +active +%d+ KB +[%d.]+ ms  read\n[^\n]*tool:read"), output)
	end,

	["/plugins says why a plugin is not active"] = function(t)
		t.mount("waiter", 'return { inject = { "absent" }, apply = function() end }')
		t.mount("broken", 'return { apply = function() error("on purpose") end }')
		local output = t.command("/plugins")
		t.contains(output, "waits for absent")
		t.contains(output, "on purpose")
	end,

	["/plugins ID shows what the rights cover"] = function(t)
		local output = t.command("/plugins tool-edit")
		t.contains(output, "write: session")
		t.contains(output, "file_versions")
		t.contains(output, "edit.luau")
	end,

	["/plugins disables, enables and reloads, and says so once"] = function(t)
		local function expect_one_line(line)
			local output = t.command(line)
			assert(output:find("^[^\n]*`tool%-glob` is [^\n]*$"), `{line} showed "{output}"`)
			return output
		end
		for _ = 1, 2 do
			t.contains(expect_one_line("/plugins disable tool-glob"), "is disabled")
		end
		t.contains(expect_one_line("/plugins reload tool-glob"), "is disabled")
		t.equal(has_tool(t, "glob"), false)
		expect_one_line("/plugins enable tool-glob")
		t.contains(expect_one_line("/plugins enable tool-glob"), "is active")
		t.contains(expect_one_line("/plugins reload tool-glob"), "is reloaded")
		t.equal(has_tool(t, "glob"), true)
	end,

	["/plugins reload tells of a plugin that still fails"] = function(t)
		t.mount("broken", 'return { apply = function() error("on purpose") end }')
		t.contains(t.command("/plugins reload broken"), "on purpose")
	end,

	["/plugins reload tells of a save that still does not compile"] = function(t)
		t.mount("edited", "return { apply = function() end }")
		t.mount("edited", "oops(")
		t.contains(t.command("/plugins reload edited"), "was not reloaded")
	end,

	["a slip gets the nearest id, or the usage"] = function(t)
		t.fails(function()
			t.command("/plugins reload tool-raed")
		end, 'did you mean "tool-read"')
		t.fails(function()
			t.command("/plugins reload")
		end, "enable|disable|reload ID")
	end,
}
