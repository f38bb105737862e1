-- What the tests of the screen share.

local terminal = {}

--- The draft, with a bar for its cursor.
function terminal.draft(t)
	local text, cursor = t.ctx.ui.draft()
	local before = string.sub(text, 1, cursor)
	return `{before}|{string.sub(text, #before + 1)}`
end

--- Returns the screen, once it shows `part`. The limit only turns a hang into a failure that shows the screen.
function terminal.wait_for(t, part)
	for _ = 1, 4000 do
		if string.find(t.screen(), part, 1, true) then
			break
		end
		t.ctx.sleep(10)
	end
	local screen = t.screen()
	t.contains(screen, part)
	return screen
end

--- Expects the parts on the screen, from top to bottom.
function terminal.in_order(t, ...)
	local rest = t.screen()
	for _, part in { ... } do
		t.contains(rest, part)
		local start = string.find(rest, part, 1, true) or 0
		rest = string.sub(rest, start + #part)
	end
end

--- Mounts a plugin that has the `input` right, and `body` as its `apply`.
function terminal.mount(t, name, body)
	local head = 'inject = { "ui", "commands", "fs" }, permissions = { input = true, write = { "{workspace}" } }'
	local info = t.mount(name, `return \{ {head}, apply = function(ctx) {body} end }`)
	t.equal(info.error or info.reload_error, nil)
end

--- Types a command that runs `action`. The table that it returns gets `is_over` and `value` when that returns.
function terminal.run(t, action)
	local outcome: { is_over: boolean, value: any? } = { is_over = false }
	local remove: any
	remove = t.ctx.commands.register({
		name = "try",
		description = "Run the test's action",
		during_turn = true,
		run = function()
			outcome.value = action()
			outcome.is_over = true
			remove()
		end,
	})
	t.type("/try\n")
	return outcome
end

--- Starts a turn, and returns the function that lets the model give `reply`.
function terminal.start_turn(t, reply)
	local asked = t.ctx.channel()
	local released = t.ctx.channel()
	t.script({
		function()
			asked.send(true)
			released.receive()
			return reply or "Finished."
		end,
	})
	t.screen()
	t.prompt("Begin")
	asked.receive()
	return function()
		released.send(true)
	end
end

--- What the user has said to the model.
function terminal.said(t)
	local texts = {}
	for _, message in t.agent.messages() do
		if message.role == "user" and not message.source then
			table.insert(texts, message.text)
		end
	end
	return texts
end

--- Sends the draft, and returns what the model got.
function terminal.send(t)
	t.script({ "Noted." })
	t.press("enter")
	t.agent.wait()
	local texts = terminal.said(t)
	return texts[#texts]
end

return terminal
