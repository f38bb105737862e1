local UNDO = [[
return {
	inject = { "commands", "attachments" },
	permissions = { steer = true },
	apply = function(ctx)
		ctx.commands.register({ name = "back", description = "Rewind", run = function(seq, agent)
			agent.rewind(tonumber(seq))
			return require("@wrench/json").encode(ctx.attachments.sync(agent))
		end })
	end,
}]]

local function attach(t, name, word, inject)
	local source = `return \{ inject = \{ "tools", {inject or ""} }, apply = function(ctx) ctx.tools.register(\{ `
		.. `name = "{name}", description = "Say.", run = function() return "{word}" end }) end }`
	t.call("plugin_attach", { name = name, source = source })
end

local function attached(t)
	local names = {}
	for index, attachment in t.ctx.plugins.attached() do
		names[index] = attachment.name
	end
	table.sort(names)
	return names
end

--- Runs a turn, and returns the point before it.
local function mark(t)
	t.turn("Next", { "Yes." })
	return t.agent.messages(-2)[1].seq
end

return {
	["a resumed session offers the last version of what was still attached"] = function(t)
		mark(t)
		attach(t, "a", "one")
		attach(t, "a", "two")
		attach(t, "b", "one")
		t.call("plugin_detach", { name = "b" })
		t.answer("yes")
		t.resume()
		t.contains(table.concat(t.shown, "\n"), "This session had attached a. Attach again?")
		t.equal(attached(t), { "a" })
		t.equal(t.call("a"), "two")
	end,

	["with no answer, a notice names /reattach"] = function(t)
		mark(t)
		attach(t, "a", "one")
		t.resume()
		t.equal(attached(t), {})
		t.contains(t.shown[#t.shown], "/reattach")
		t.contains(t.command("/reattach"), "Attached again: a.")
		t.equal(t.call("a"), "one")
		t.contains(t.command("/reattach"), "lacks no plugin")
	end,

	["never is remembered"] = function(t)
		mark(t)
		attach(t, "a", "one")
		t.answer("never")
		t.resume()
		local shown = #t.shown
		t.resume()
		t.equal(#t.shown, shown)
	end,

	["rights are asked for again, and one refusal spares the rest"] = function(t)
		mark(t)
		t.answer("once")
		t.call("plugin_attach", { name = "count", source = t.ctx.plugins.reference().examples.wordcount })
		attach(t, "a", "one")
		t.answer("yes", "no")
		t.resume()
		t.equal(#t.approvals, 2)
		t.equal(attached(t), { "a" })
		t.contains(t.shown[#t.shown], "count was not attached")
	end,

	["a consumer comes back even if it was attached before its provider"] = function(t)
		mark(t)
		attach(t, "a", "one")
		t.call("plugin_attach", { name = "words", source = t.ctx.plugins.reference().examples.glossary })
		attach(t, "a", "two", '"glossary"')
		t.answer("yes")
		t.resume()
		t.equal(t.call("a"), "two")
	end,

	["what a subagent attaches is logged in its session"] = function(t)
		mark(t)
		local args = { name = "idle", source = "return { apply = function() end }" }
		t.script({ { calls = { { name = "plugin_attach", args = args } } }, "Done." })
		t.agent.ctx.agents.run({ prompt = "Attach" })
		t.answer("yes")
		t.resume()
		t.equal(attached(t), { "idle" })
	end,

	["sync follows a rewind"] = function(t)
		t.mount("back", UNDO)
		attach(t, "changed", "one")
		attach(t, "dropped", "one")
		attach(t, "same", "one")
		local seq = mark(t)
		attach(t, "changed", "two")
		attach(t, "added", "one")
		t.call("plugin_detach", { name = "dropped" })
		t.contains(t.command(`/back {seq}`), '"attached":["changed","dropped"],"detached":["added"]')
		t.equal(attached(t), { "changed", "dropped", "same" })
		t.equal(t.call("changed"), "one")
	end,

	["sync leaves a kept plugin alone"] = function(t)
		t.mount("back", UNDO)
		attach(t, "a", "one")
		local seq = mark(t)
		t.answer("once")
		t.call("plugin_keep", { name = "a", scope = "home" })
		t.lacks(t.command(`/back {seq}`), "error")
		t.equal(t.call("a"), "one")
	end,
}
