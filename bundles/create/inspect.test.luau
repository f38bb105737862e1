local function inspect(t, topic)
	return (t.call("plugin_inspect", { topic = topic }))
end

return {
	["the overview has the live state, and stays short"] = function(t)
		t.mount("waiter", 'return { inject = { "absent" }, apply = function() end }')
		t.mount("broken", "return {")
		local overview = inspect(t)
		for _, part in { "tool-read", "waiter is pending on absent", "broken is failed: ", "agent/turn-stopping" } do
			t.contains(overview, part)
		end
		t.contains(overview, "attachments (from create)")
		t.contains(overview, "wordcount: A tool")
		assert(#overview < 6500, `it has {#overview} bytes`)
	end,

	["the overview's plugin attaches, and passes the overview's test"] = function(t)
		local blocks = string.gmatch(inspect(t), "```luau\n(.-)```")
		t.answer("once")
		t.contains(t.call("plugin_attach", { name = "first", source = blocks(), test = blocks() }), "tests pass")
	end,

	["the plugin of the topic ui passes its test, shows at once, and leaves no trace"] = function(t)
		local blocks = string.gmatch(inspect(t, "ui"), "```luau\n(.-)```")
		t.screen()
		t.answer("once")
		local attached = t.call("plugin_attach", { name = "focus", source = blocks(), test = blocks() })
		t.contains(attached, "the key f6, for the user to press")
		t.contains(attached, "the panel focus")
		t.press("f6")
		t.type("docs\n")
		t.contains(t.screen(), "Focus: docs")
		t.call("plugin_detach", { name = "focus" })
		t.press("f6")
		t.lacks(t.screen(), "Focus")
	end,

	["the topics hold every line of the definitions"] = function(t)
		local shown = ""
		for _, line in string.split(t.ctx.plugins.reference().definitions, "\n") do
			local topic = string.match(line, "^%-%- ## (%S+):")
			if topic then
				shown = inspect(t, topic)
			elseif shown ~= "" then
				t.contains(shown, line)
			end
		end
		t.contains(shown, "Library")
	end,

	["every example that a topic names exists"] = function(t)
		local reference = t.ctx.plugins.reference()
		for topic in string.gmatch(reference.definitions, "\n%-%- ## (%S+):") do
			for name in string.gmatch(string.match(inspect(t, topic), "More examples: ([^\n]*)") or "", "[^, ]+") do
				assert(reference.examples[name], name)
				t.contains(inspect(t, topic), "# Example ")
			end
		end
	end,

	["a topic names the types from elsewhere, and shows an example"] = function(t)
		local shown = inspect(t, "tools")
		t.contains(shown, "Agent (agents)")
		t.contains(shown, "# Example wordcount")
		t.lacks(shown, "export type Fs")
	end,

	["a type, a method, an event or a common word finds its topic"] = function(t)
		local cases = {
			Preset = "agents",
			[" ctx.fs.read "] = "fs",
			["ctx.on"] = "ctx",
			["turn/end"] = "events",
			guard = "events",
			app = "commands",
			env = "store",
			key = "ui",
			picker = "ui",
			panel = "ui",
			overlay = "ui",
		}
		for word, topic in cases do
			t.contains(inspect(t, word), `# {topic}: `)
		end
	end,

	["every event and library of the definitions is in the overview, and is a topic"] = function(t)
		local overview = inspect(t)
		local source = t.ctx.plugins.reference().definitions
		for event in string.gmatch(source, "\n%-%- (%l+/[%l-]+) ") do
			t.contains(overview, event)
			t.contains(inspect(t, event), "# events: ")
		end
		for library in string.gmatch(source, '%["@wrench/(%w+)"%]') do
			t.contains(overview, library)
			t.contains(inspect(t, `@wrench/{library}`), `# local {library} = `)
		end
		t.contains(overview, "session/before-compact")
		t.contains(inspect(t, "ctx.scope"), "scope: (body")
	end,

	["a library comes alone, with its types"] = function(t)
		t.contains(inspect(t, "@wrench/regex"), "export type RegexMatch")
		t.lacks(inspect(t, "json.encode"), "RegexLibrary")
	end,

	["a tool, a plugin and an example are topics"] = function(t)
		t.contains(inspect(t, "grep"), '"pattern"')
		t.contains(inspect(t, "tool-grep"), "Has made: tool:grep")
		t.contains(inspect(t, "security-audit"), 'permissions = "read-only"')
		t.lacks(inspect(t, "wordcount.test"), "# testing")
		t.call("plugin_attach", { name = "idle", source = "return { apply = function() end } -- mine" })
		t.contains(inspect(t, "idle"), "-- mine")
	end,

	["an unknown topic suggests the nearest"] = function(t)
		t.fails(function()
			inspect(t, "evnets")
		end, 'did you mean "events"?')
		t.fails(function()
			inspect(t, "%[(")
		end, "The topics are plugin, ctx")
	end,
}
