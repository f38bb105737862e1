local random = require("@wrench/random")
local yaml = require("@wrench/yaml")

return {
	["ctx.has knows each kind of name"] = function(t)
		local known = {
			"scope",
			"fs",
			"tools.try",
			"agent.root",
			"call.ctx",
			"@wrench/yaml.decode",
			"turn/end",
			"ExecOptions.raw",
		}
		for _, name in known do
			t.equal({ name, t.ctx.has(name) }, { name, true })
		end
		for _, name in { "", "nothing", "tools.nothing", "@wrench/nothing", "turn/nothing", "ExecOptions.nothing" } do
			t.equal({ name, t.ctx.has(name) }, { name, false })
		end
		t.equal(t.ctx.app.info().api, 2)
	end,

	["a new key of ctx gives way to a service of its name"] = function(t)
		t.mount("radio", [[return { apply = function(ctx) ctx.provide("channel", { name = "news" }) end }]])
		t.mount("listener", [[return { inject = { "channel" }, apply = function(ctx) print(ctx.channel.name) end }]])
		t.contains(table.concat(t.shown), "[listener] news")
	end,

	["yaml goes there and back, however it was saved"] = function(t)
		local value = { name = "no", tools = { "read", "a: b" }, depth = 2, text = "one\ntwo\n" }
		t.equal(yaml.decode(yaml.encode(value)), value)
		t.equal(yaml.decode("\u{feff}名前: no\r\nlist:\r\n  - 1\r\n"), { ["名前"] = "no", list = { 1 } })
		t.fails(function()
			yaml.decode("a: [")
		end, "invalid:")
	end,

	["yaml refuses aliases that explode"] = function(t)
		local lines = { "a0: &a0 [x, x]" }
		for level = 1, 40 do
			table.insert(lines, `a{level}: &a{level} [*a{level - 1}, *a{level - 1}]`)
		end
		t.fails(function()
			yaml.decode(table.concat(lines, "\n"))
		end, "invalid:")
	end,

	["random bytes differ"] = function(t)
		t.equal(#random.bytes(16), 16)
		t.equal(random.bytes(16) == random.bytes(16), false)
	end,

	["a listed name that is not UTF-8 can be read"] = function(t)
		t.ctx.exec.run([[mkdir odd; printf hello > odd/$'\xff\xfe']])
		t.equal(t.ctx.fs.read("odd/" .. t.ctx.fs.list("odd")[1].name), "hello")
	end,

	["a file too large to read at once can be replaced by its hash"] = function(t)
		t.ctx.exec.run("truncate -s 33M large")
		t.ctx.fs.write("large", "small", { if_hash = t.ctx.fs.hash("large") })
		t.equal(t.read("large"), "small")
	end,
}
